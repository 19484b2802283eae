import shutil

import numpy as np
import polars as pl
import pytest

from controlarm.errors import UserError
from controlarm.studies.leakage.exchange import ever_imported, export_files, imports_of, pin_scores, write_imported
from controlarm.studies.leakage.masks import draw_masks, write_masks
from controlarm.studies.leakage.rows import read_rows, write_rows
from controlarm.studies.leakage.schedule import load_schedule
from controlarm.studies.leakage.sets import read_sets
from controlarm.studies.leakage.settings import Reading, load_design
from tests.leakage.test_sets import TRAIN, tables
from tests.sites import new_site
from tests.study import REPOSITORY, Study

IDS = ["a", "000000391895", "-Xq3", "12-3", "e, f", "é"]


@pytest.fixture
def schedule(tmp_path, monkeypatch):
    folder = new_site(tmp_path / "study").root / "studies/leakage"
    shutil.copytree(REPOSITORY / "studies/leakage/conf", folder / "conf")
    (folder / "../../src").symlink_to(REPOSITORY / "src")
    (folder / "params.yaml").write_text("source: demo\nprofile: demo\n")
    imported = {"imported": {"metric": "F1", "higher_is_better": True}}
    Study(folder).set(
        "conf/profile/demo.yaml", methods=["imported"], method_settings=imported, masks=2, clean_by=["text"]
    )
    monkeypatch.chdir(folder)
    write_rows(read_sets(tables(tmp_path, TRAIN | {"id": IDS}), Reading()), Reading(), folder / "data")
    rows = (read_rows(folder / "data", name) for name in ("train", "test"))
    write_masks(draw_masks(*rows, load_design().profile), folder / "data/selection")
    return load_schedule(load_design())


def scores_of(schedule):
    fits = [fit.id for fit in schedule.fits]
    return pl.DataFrame({"fit": np.repeat(fits, 2), "id": ["x", "y"] * len(fits), "score": np.arange(8) / 8})


def test_masks_leave_as_ids_and_scores_come_back_in_any_order(schedule, tmp_path):
    files = export_files(schedule, tmp_path / "out")
    assert files["masks/cleaned.txt"].decode().splitlines() == IDS[1:]
    assert pl.read_csv(files["schedule.csv"])["train"].to_list()[:2] == ["masks/all.txt", "masks/cleaned.txt"]
    scores_of(schedule).reverse().write_csv(tmp_path / "scores.csv", separator=";", decimal_comma=True)
    assert pin_scores(schedule, tmp_path / "scores.csv", replace=False) == 8
    write_imported(schedule, tmp_path / "imported")
    assert np.load(tmp_path / f"imported/{schedule.fits[1].id}.npy").tolist() == [0.25, 0.375]
    scores_of(schedule).with_columns(score=1).write_csv(tmp_path / "better.csv")
    with pytest.raises(UserError, match="--replace"):
        pin_scores(schedule, tmp_path / "better.csv", replace=False)

    shutil.copy(REPOSITORY / "studies/leakage/conf/imported.yaml", "conf")  # as `git checkout` would
    with pytest.raises(UserError, match="--replace"):
        pin_scores(schedule, tmp_path / "better.csv", replace=False)
    pin_scores(schedule, tmp_path / "better.csv", replace=True)
    assert len(ever_imported(schedule)) == len(imports_of(schedule)) == 2


def test_true_and_false_are_scores(schedule, tmp_path):
    scores_of(schedule).with_columns(score=pl.Series(["True", "False"] * 4)).write_csv(tmp_path / "scores.csv")
    pin_scores(schedule, tmp_path / "scores.csv", replace=False)
    write_imported(schedule, tmp_path / "imported")
    assert np.load(tmp_path / f"imported/{schedule.fits[0].id}.npy").tolist() == [1, 0]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda table: table.head(7), r"1 is missing \(.?random-2-seed-0-\w{6}, y"),
        (lambda table: pl.concat([table, table.head(1)]), r"1 is repeated \(.?all-seed-0-\w{6}, x"),
        (lambda table: table.with_columns(pl.col("id").replace("y", "w")), r"4 are missing .*4 are unknown .*, w"),
        (lambda table: table.with_columns(pl.col("score").replace(0, None)), r"1 is without a finite score \(.?all-"),
        (lambda table: table.drop("id"), "4 are repeated"),
    ],
)
def test_missing_repeated_and_unknown_rows_are_refused_by_name(schedule, tmp_path, spoil, cause):
    spoil(scores_of(schedule)).write_csv(tmp_path / "scores.csv")
    with pytest.raises(UserError, match=cause):
        pin_scores(schedule, tmp_path / "scores.csv", replace=False)
