"""Further encoders' embeddings in a source's folder, and the two studies that take them."""

from itertools import product

import numpy as np
import polars as pl
import pytest
import yaml

from controlarm.errors import UserError
from controlarm.sources.add import add_source
from controlarm.sources.embeddings import write_embeddings
from controlarm.sources.precomputed import with_precomputed
from controlarm.sources.roles import ROLES
from controlarm.sources.world import World, draw_embeddings
from tests.study import new_study

WORLD = World(images=150, texts=150, validation=60, image_width=16, text_width=16, detail=0.3, noise=0.1)
ROWS = {role: draw_embeddings(WORLD, role) for role in ROLES}
ROWS |= {role: ROWS[role][:, 0] for role in ("train_y", "validation_y")}
BRIEF = {"clusters": 10, "restarts": 2, "iterations": 2}


def source_folder(folder, **sides):
    """Own tables, and for each named encoder a rotation of one side."""
    folder.mkdir()
    tables = {"train_x": range(150), "train_y": range(145, 295), "validation": range(290, 350)}
    for table, sources in tables.items():
        ids = [f"scene-{source}" for source in sources]
        pl.DataFrame({"item_id": ids, "source_id": ids}).write_csv(folder / f"{table}.csv")
    for role in ROLES:
        np.save(folder / f"{role}.npy", ROWS[role])
    for seed, (name, side) in enumerate(sides.items()):
        rotation = np.linalg.qr(np.random.default_rng(seed).normal(size=(16, 16)))[0]
        (folder / "encoders" / name).mkdir(parents=True)
        for role in f"train_{side}", f"validation_{side}":
            np.save(folder / "encoders" / name / f"{role}.npy", ROWS[role] @ rotation)
    return folder


def test_files_are_pinned_ordered_by_their_ids_and_named_when_they_are_wrong(tmp_path, monkeypatch):
    monkeypatch.setattr("controlarm.sources.files.project_root", lambda: tmp_path / "study")
    (tmp_path / "study").mkdir()
    folder = source_folder(tmp_path / "data", mine="y")
    rows = np.load(path := folder / "encoders/mine/train_y.npy")
    np.save(path, rows[::-1])
    pl.read_csv(folder / "train_y.csv").select("item_id").reverse().write_csv(path.with_name("train_y_ids.csv"))
    source = add_source(tmp_path / "study", "own", folder, False)
    write_embeddings(with_precomputed(source, "mine", "y"), "train_y", 150, tmp_path / "out")
    expected = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    np.testing.assert_allclose(np.load(tmp_path / "out/rows.npy"), expected, atol=1e-6)

    with pytest.raises(UserError, match=r"has no encoders/mine/train_x\.npy"):
        with_precomputed(source, "mine", "x")
    np.save(path, rows)
    with pytest.raises(UserError, match="has changed since it was pinned"):
        write_embeddings(with_precomputed(source, "mine", "y"), "train_y", 150, tmp_path / "out")


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    texts = dict.fromkeys(map("-".join, product(("masked", "causal"), "ab", "12")), "y")
    place = tmp_path_factory.mktemp("precomputed")
    study = new_study(place / "study", ["families", "pretraining"])
    study.run("controlarm", "source", "add", "lab", source_folder(place / "data", eye="x", lens="x", **texts))
    return study


@pytest.mark.slow
def test_the_families_study_takes_them_and_shows_multistarts_confidence(lab):
    def declared(*names):
        facts = {"data": "private", "paired": False, "precomputed": True}
        return {name: facts | dict.fromkeys(("family", "architecture", "objective"), name) for name in names}

    here = "studies/families"
    panel = {"vision": declared("eye", "lens"), "language": declared("masked-a-1", "causal-a-1")}
    (lab.root / here / "conf/panel.yaml").write_text(yaml.safe_dump(panel))
    lab.set(f"{here}/params.yaml", source="lab", profile="exploratory")
    lab.set(f"{here}/conf/profile/exploratory.yaml", methods=["multistart"], fit_seeds=[0], shifts=[], components=[1])
    lab.repro(folder=here)
    fits = pl.read_csv(lab.root / here / "metrics/tables/fits.csv")
    assert len(fits) == 4
    assert fits["foscttm"].max() < 0.1 < fits["confidence"].min()
    assert "Confidence by fit" in (lab.root / here / "plots/report.html").read_text("utf-8")


@pytest.mark.slow
def test_the_pretraining_study_locks_them_and_trains_nothing(lab):
    here = "studies/pretraining"
    lab.set(f"{here}/params.yaml", source="lab", corpus="elsewhere", profile="confirmatory")
    lab.set(f"{here}/conf/profile/confirmatory.yaml", pretraining_seeds=[1, 2], fit_seeds=[0, 1], aligner=BRIEF)
    lab.run("controlarm", "lock", "--reason", "Our own encoders.", folder=here)
    lab.repro(folder=here)
    summary = lab.json(f"{here}/metrics/summary.json")
    assert [summary[key] for key in ("status", "encoders", "fits_ok")] == ["ok", 8, 16]
    assert max(summary["foscttm"].values()) < 0.4
    assert not list((lab.root / here).rglob("*.safetensors"))
    assert "trained elsewhere" in (lab.root / here / "plots/report.html").read_text("utf-8")
