"""The lock's guards, with the stages called in this process."""

import importlib
import shutil
from pathlib import Path

import polars as pl
import pytest

from controlarm.errors import UserError
from controlarm.registry.lock import amend, lock
from controlarm.report.rewrites import _with_evidence
from controlarm.rewrites import layout
from controlarm.rewrites.add import add_files
from controlarm.rewrites.export import export
from controlarm.rewrites.register import current_plan, outcomes_seen
from controlarm.rewrites.registration import load_standing
from controlarm.rewrites.review.answers import SCALES
from tests.rewrites.pairs import pairs_of
from tests.study import Study, new_study

pytestmark = pytest.mark.slow


def stages(*commands):
    for name, *arguments in map(str.split, commands):
        importlib.import_module(f"studies.rewrites.stages.{name}").main.callback(*arguments)


def develop(source):
    stages(f"pairs {source}", f"split {source}", f"train {source} baselines quick", "score development")


def confirm():
    stages("plan", "score confirmatory")
    return load_standing()


def register(action):
    return action(layout.REGISTRATION, current_plan(Path()), outcomes_seen(Path()), "A reason")


def add_copy(folder, name):
    export("inputs", folder)
    pl.read_ndjson(folder / "inputs.jsonl").select("pair_id", output="rewrite").write_csv(folder / "outputs.csv")
    add_files("system", name, folder / "outputs.csv", replace=True)


@pytest.fixture
def rewrites(tmp_path, monkeypatch):
    study = Study(new_study(tmp_path / "study").root / "studies/rewrites")
    monkeypatch.chdir(study.root)
    pairs_of([{}] * 60).select("document", "original", "rewrite").write_csv(tmp_path / "pairs.csv")
    add_files("source", "mine", tmp_path / "pairs.csv", replace=False)
    study.set("params.yaml", source="mine", encoder="none")
    develop("mine")
    return study


def test_the_demos_lock_opens_no_other_source(rewrites):
    rewrites.set("params.yaml", source="demo")
    rewrites.set("conf/source/demo.yaml", demo={"documents": 80})
    develop("demo")
    register(lock)
    rewrites.set("params.yaml", source="mine")
    develop("mine")
    assert confirm().standing == "development" and pl.read_parquet(layout.scores_file("confirmatory")).is_empty()
    with pytest.raises(UserError, match="holds the lock of the source demo"):
        register(amend)


def test_a_clone_cannot_lock_what_was_scored(rewrites):
    register(lock)
    confirm()
    rewrites.commit()
    shutil.rmtree("../../.controlarm/rewrites/seen")
    shutil.rmtree("registration")
    assert confirm().standing == "development"
    with pytest.raises(UserError, match="already exist"):
        register(lock)


def test_an_outside_system_may_not_have_been_handed_the_test_originals(rewrites, tmp_path):
    export("inputs", tmp_path / "early")
    rewrites.set("conf/protocol.yaml", split={"seed": 1})
    develop("mine")
    add_copy(tmp_path / "late", "copy")
    develop("mine")
    with pytest.raises(UserError, match="exported for training under an earlier split") as refusal:
        register(lock)
    rewrites.set("conf/source/mine.yaml", retrained={"copy": str(refusal.value).split('"')[1]})
    assert any("exported for training" in sentence for sentence in register(lock).lock["outcomes_seen"])


def test_a_system_added_after_scoring_is_exploratory_alone(rewrites, tmp_path):
    register(lock)
    confirm()
    add_copy(tmp_path / "late", "late.v2")
    develop("mine")
    register(amend)
    standing = confirm()
    assert (standing.evidence, standing.exploratory_systems, standing.blind_systems) == (
        "confirmatory",
        ["late.v2"],
        ["B0", "B1"],
    )
    scores = pl.DataFrame({"set": ["test", "test", "val"], "system": ["B1", "late.v2", "B1"]})
    assert _with_evidence("scores", scores, standing)["evidence"].to_list() == [
        "confirmatory",
        "exploratory",
        "exploratory",
    ]


def test_a_sheet_is_checked_before_its_sample_exists(rewrites, tmp_path):
    (tmp_path / "junk.csv").write_text("a,b\n1,2\n")
    with pytest.raises(UserError, match="code"):
        add_files("ratings", "first", tmp_path / "junk.csv", replace=False)
    pl.DataFrame({"code": ["A", "B"]} | {scale: [3, None] for scale in SCALES}).write_csv(tmp_path / "sheet.csv")
    assert "pins 1 rated" in add_files("ratings", "first", tmp_path / "sheet.csv", replace=False)
