"""The stages in a row, without DVC, on the kinds of source and profile that users have."""

import runpy
import shutil

import numpy as np
import polars as pl
import pytest

from controlarm.errors import UserError
from controlarm.provenance.formats import read_json
from controlarm.studies.leakage.add import add_source
from controlarm.studies.leakage.exchange import export_files, pin_scores
from controlarm.studies.leakage.schedule import load_schedule
from controlarm.studies.leakage.settings import Reading, load_design
from tests.leakage.test_sets import TEST, tables
from tests.sites import new_site
from tests.study import REPOSITORY, Study

STUDY = REPOSITORY / "studies/leakage"


@pytest.fixture
def study(tmp_path, monkeypatch):
    root = new_site(tmp_path / "study").root
    for name in "conf", "registration":
        shutil.copytree(STUDY / name, root / "studies/leakage" / name)
    for name in "src", "conf":
        (root / name).symlink_to(REPOSITORY / name)
    monkeypatch.chdir(root / "studies/leakage")
    monkeypatch.setenv("CONTROLARM_WORKERS", "1")
    return Study(root / "studies/leakage")


def stages(*names):
    for name in names:
        runpy.run_path(str(STUDY / f"stages/{name}.py"))["main"].callback(*[0] * (name == "fit"))


def prepare(study, paths, reading, profile="exploratory", **settings):
    add_source(study.root, "mine", paths, reading, replace=False)
    (study.root / "params.yaml").write_text(f"source: mine\nprofile: {profile}\n")
    study.set(f"conf/profile/{profile}.yaml", masks=2, **settings)
    stages("audit", "masks", "arrays")


def finish(study):
    stages("fit", "analyse")
    return read_json(study.root / "metrics/summary.json"), (study.root / "plots/report.html").read_text("utf-8")


def write_method(study, name, text):
    (study.root / "../../methods").mkdir(exist_ok=True)
    (study.root / f"../../methods/{name}.py").write_text(text)


def paired(folder):
    x = np.random.default_rng(0).normal(size=(50, 16))
    rows = pl.DataFrame({"picture": x.tolist(), "caption": (2 * x).tolist()})
    rows[:40].write_parquet(folder / "train.parquet")
    rows[35:].write_parquet(folder / "test.parquet")
    return [folder / "train.parquet", folder / "test.parquet"], Reading(embedding="picture", pair="caption")


def test_new_files_keep_the_options_of_their_source(study, tmp_path):
    prepare(study, tables(tmp_path), Reading(group="author"))
    changed = tables(tmp_path, test=TEST | {"label": ["bird", "Ship"]})
    assert "no training row has: 1" in add_source(study.root, "mine", changed, Reading(), replace=True)[-1]
    assert load_design().source.reading.group == "author"


def test_a_method_that_cannot_suit_is_refused_before_any_fit(study, tmp_path):
    prepare(study, *paired(tmp_path))
    with pytest.raises(UserError, match="probe predicts labels"):
        stages("fit")
    assert not list(study.root.glob("../../.controlarm/**/runs/*"))


@pytest.mark.slow
def test_a_paired_source_is_scored_by_its_ranks(study, tmp_path):
    write_method(study, "same", "def fit(train):\n    return {}\ndef embed(model, x, y, device):\n    return x, y\n")
    prepare(study, *paired(tmp_path), methods=["same"])
    summary, page = finish(study)
    assert summary["score"] == {"all": 0, "cleaned": 0, "random": 0}
    assert "5 of the 15 test items" in page


@pytest.mark.slow
def test_ids_alone_are_enough_for_imported_scores_of_each_item(study, tmp_path):
    imported = {"imported": {"metric": "hits", "higher_is_better": True}}
    paths = tables(tmp_path, {"id": list("abcdefgh")}, {"id": list("axyz")})
    prepare(study, paths, Reading(), methods=["imported"], method_settings=imported)
    files = export_files(schedule := load_schedule(load_design()), tmp_path / "out")
    fits = pl.read_csv(files["schedule.csv"]).rows()
    rows = [(fit, item, item in files[mask].decode().split()) for fit, _, mask in fits for item in "axyz"]
    pl.DataFrame(rows, ["fit", "id", "score"], orient="row").write_csv(tmp_path / "scores.csv")
    pin_scores(schedule, tmp_path / "scores.csv", replace=False)
    summary, page = finish(study)
    assert (summary["score"]["all"], summary["score"]["cleaned"]) == (0.25, 0)
    assert "computed elsewhere" in page


@pytest.mark.slow
@pytest.mark.parametrize(
    ("profile", "clean_by", "arms", "words"),
    [("pilot", "group", ["random"], "This is a pilot"), ("exploratory", "id", ["all"], "no leak to remove")],
)
def test_a_pilot_and_a_clean_set_estimate_no_effect(study, tmp_path, profile, clean_by, arms, words):
    prepare(study, tables(tmp_path), Reading(group="author"), profile, clean_by=[clean_by])
    summary, page = finish(study)
    assert [*summary["score"]] == arms and "loss" not in summary and words in page


@pytest.mark.slow
def test_an_item_that_an_error_quotes_stays_at_the_site(study, tmp_path):
    method = (
        "HIGHER_IS_BETTER = True\ndef fit(train):\n    float(train.x[0])\ndef score(model, x, y, device):\n    ...\n"
    )
    write_method(study, "numeric", method)
    prepare(study, tables(tmp_path), Reading(), methods=["numeric"], clean_by=["text"])
    assert finish(study)[0]["status"] == "failed"
    for file in *study.root.glob("metrics/**/*.*"), *study.root.glob("plots/*"), study.root / "data/fits/index.json":
        assert b"red kite" not in file.read_bytes() and b"blue boat" not in file.read_bytes()
    assert any("red kite" in log.read_text() for log in study.root.glob("../../.controlarm/failures/*.log"))
