import numpy as np
import polars as pl
import pytest
from PIL import Image

from controlarm.errors import UserError
from controlarm.fits.job import run_fit
from controlarm.fits.method import load_method
from controlarm.fits.task import Task
from controlarm.jobs.job import Context
from controlarm.provenance.formats import read_npz
from controlarm.sources.roles import ROLES
from controlarm.studies.leakage.arrays import write_arrays
from controlarm.studies.leakage.masks import draw_masks
from controlarm.studies.leakage.rows import read_rows, write_rows
from controlarm.studies.leakage.sets import read_sets
from controlarm.studies.leakage.settings import Profile, Reading
from tests.study import REPOSITORY

TRAIN = {
    "id": ["a", "b", "c", "d", "e", "f"],
    "text": ["red kite flies", "blue boat sails", "red kite dives", "blue boat sinks", "red kite", "blue boat"],
    "label": ["bird", "ship"] * 3,
    "author": ["p", "p", "q", "q", "r", "s"],
}
TEST = {
    "id": ["x", "y"],
    "text": ["Red kite flies!", "a blue boat rests"],
    "label": ["bird", "ship"],
    "author": ["z", "s"],
}


def tables(folder, train=TRAIN, test=TEST):
    for name, columns in ("train", train), ("test", test):
        pl.DataFrame(columns).write_csv(folder / f"{name}.csv")
    return [folder / "train.csv", folder / "test.csv"]


def accuracy_of(method, folder, rows, items, **settings):
    arrays = {role: next(folder.glob(f"{role}.*npy")) for role in ROLES}
    rows, items = np.arange(rows, dtype=np.int32), np.arange(items, dtype=np.int32)
    task = Task(load_method(method, settings, REPOSITORY), 0, arrays, rows, rows, items, items)
    files = run_fit(Context({path.as_posix(): np.load(path) for path in arrays.values()}, "cpu"), task)
    (folder / "scores.npz").write_bytes(files["scores.npz"])
    return read_npz(folder / "scores.npz")["score"].tolist()


@pytest.mark.parametrize(("clean_by", "removed"), [(["ids"], [5]), (["text"], [0]), (["ids", "text"], [0, 5])])
def test_the_cleaning_rests_on_ids_on_detectors_or_on_both(tmp_path, clean_by, removed):
    reading = Reading(group="author")
    write_rows(read_sets(tables(tmp_path), reading), reading, tmp_path / "data")
    profile = Profile(purpose="exploratory", methods=["probe"], fit_seeds=[0], masks=5, clean_by=clean_by, margin=0.1)
    masks = draw_masks(*(read_rows(tmp_path / "data", name) for name in ("train", "test")), profile)
    assert masks.removed["cleaned"].tolist() == removed
    assert [len(masks.kept(name)) for name in masks.removed] == [6] + [6 - len(removed)] * 6


@pytest.mark.parametrize("method", ["probe", "neighbours"])
def test_the_built_in_classifiers_learn_texts(tmp_path, monkeypatch, method):
    write_arrays(read_sets(tables(tmp_path, test=TEST | {"label": ["bird", "bird"]}), Reading()), Reading(), tmp_path)
    assert accuracy_of(method, tmp_path, 6, 2) == [1, 0]


def test_images_take_their_labels_from_their_folders(tmp_path):
    for name, colours in ("train", [200, 220, 240]), ("test", [210]):
        for label, channel in ("red", 0), ("blue", 2):
            (tmp_path / name / label).mkdir(parents=True)
            for colour in colours:
                Image.new("RGB", (9, 9), tuple(colour * (each == channel) for each in range(3))).save(
                    tmp_path / name / label / f"{colour}.png"
                )
    sets = read_sets([tmp_path / "train", tmp_path / "test"], Reading())
    assert sets[1].y.to_list() == ["blue", "red"]
    write_arrays(sets, Reading(image_size=8), tmp_path)
    assert accuracy_of("probe", tmp_path, 6, 2) == [1, 1]


def test_embeddings_may_be_labelled_or_paired(tmp_path):
    paths, vectors = [tmp_path / "train.parquet", tmp_path / "test.parquet"], np.eye(2).repeat(4, axis=1) + 0.1
    for path, rows in zip(paths, (6, 2), strict=True):
        x = np.tile(vectors, (rows // 2, 1))
        pl.DataFrame({"picture": x.tolist(), "caption": (-x).tolist(), "label": [0, 1] * (rows // 2)}).write_parquet(
            path
        )
    write_arrays(read_sets(paths, Reading(embedding="picture")), Reading(), tmp_path)
    assert accuracy_of("probe", tmp_path, 6, 2) == [1, 1]
    train, _ = read_sets(paths, Reading(embedding="picture", pair="caption"))
    np.testing.assert_allclose(train.y, -train.items.embeddings)


@pytest.mark.parametrize(
    ("train", "test", "cause"),
    [
        ({"id": ["a"] * 6}, {}, "repeats the id"),
        ({"label": ["bird", None] * 3}, {}, "3 rows of .* have no label"),
        ({}, {"label": ["0", "1"]}, "no label of the test set"),
    ],
)
def test_a_fault_of_a_set_is_named(tmp_path, train, test, cause):
    with pytest.raises(UserError, match=cause):
        read_sets(tables(tmp_path, TRAIN | train, TEST | test), Reading())
