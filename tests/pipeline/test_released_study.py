"""A study that release 0.1.0 made and finished, under the package as it is now."""

import json
import shutil

import polars as pl
import pytest
import yaml

from controlarm.fits.stored import read_index
from controlarm.registry.lock import read_registration
from controlarm.registry.plan import flatten
from controlarm.studies.overlap.results import load_results
from tests.released import released_study
from tests.study import SMALL_WORLD, Study

pytestmark = pytest.mark.slow
PROFILE = "conf/profile/confirmatory.yaml"
OWN_FILES = "stages/mine.py", "studies/mine/notes.txt", "src/mine.py"


def contents(study, *patterns):
    return {path: path.read_bytes() for pattern in patterns for path in study.root.glob(pattern)}


def test_it_runs_and_verifies_and_keeps_everything_over_an_upgrade(tmp_path):
    study = released_study(tmp_path)
    study.set("conf/source/demo.yaml", world=SMALL_WORLD)
    smoke = yaml.safe_load((study.root / "conf/profile/smoke.yaml").read_text())
    study.set(PROFILE, aligner=smoke["aligner"], fit_seeds=[100, 101], selection_seeds=[1000, 1001])
    study.set("params.yaml", profile="confirmatory")
    for name in OWN_FILES:
        (study.root / name).parent.mkdir(exist_ok=True)
        (study.root / name).write_text("# mine\n")
    study.run("controlarm", "precision")
    study.run("controlarm", "lock", "--accept-margin", "0.02", "--reason", "the smallest change that matters")
    study.set(PROFILE, aligner={"iterations": 3})
    study.run("controlarm", "amend", "--reason", "before any fit")
    study.commit()
    study.run("controlarm", "run", "registered")
    study.commit()
    study.run("controlarm", "verify")
    earned = flatten(study.json("metrics/summary.json"))
    assert earned["delta_validation.standing"] == "confirmatory"
    stored = (
        *OWN_FILES,
        "registration/*[0-9k].json",
        "data/masks/*.json",
        "data/fits/*/*/*.npz",
        "revisions/registered-*",
    )
    before, report = contents(study, *stored), (study.root / "plots/report.html").read_bytes()
    assert len(before) == 3 + 2 + 11 + 3 * 14 + 1

    assert "keep their label" in study.run("controlarm", "upgrade")
    study.commit()
    assert len(read_registration(study.root / "registration").amendments) == 1
    assert [fit.details["notes"]["refinement_steps"] for fit in load_results(study.root / "data").fits] == [3] * 14
    assert {fit.settings["iterations"] for fit in read_index(study.root / "data/fits").fits.values()} == {3}
    assert json.loads(study.run("controlarm", "revisions", "--json"))[0]["status"] == "ok"

    fits = study.stored_fits()
    assert "analyse" in study.repro()
    assert contents(study, *stored) == before
    assert study.stored_fits() == fits
    now = flatten(study.json("metrics/summary.json"))
    assert {key: now[key] for key in earned} == earned
    assert set(pl.read_csv(study.root / "metrics/tables/contrasts.csv")["standing"]) == {"confirmatory"}
    assert [*contents(study, "registration/results/*/report.html").values()] == [report]
    study.run("controlarm", "verify")

    # The label belongs to those settings and numbers, and to no others.
    other = Study(shutil.copytree(study.root, tmp_path / "other"))
    other.edit("src/controlarm/retrieval/metrics.py", "return 1 + np", "return 2 + np")
    assert "does not give the registered results again" in other.run("dvc", "repro", "analyse", ok=False)
    study.set(PROFILE, margin=0.5)
    assert "controlarm amend" in study.run("dvc", "repro", "plan", ok=False)


def test_its_finished_rewrites_study_keeps_its_label_and_its_own_hypotheses(tmp_path):
    study = released_study(tmp_path)
    study.edit(".dvcignore", "/studies/rewrites/dvc.yaml", "")
    rewrites = Study(study.root / "studies/rewrites")
    rewrites.set("conf/source/demo.yaml", demo={"documents": 120})
    rewrites.set("conf/protocol.yaml", analysis={"replicates": 400, "development_replicates": 100})
    rewrites.run("controlarm", "lock", "--accept-margin", "0.01", "--reason", "one number in a hundred")
    rewrites.repro()
    study.commit()
    earned = rewrites.json("metrics/summary.json")
    assert (earned["standing"], earned["hypotheses"]) == ("confirmatory", {"supported": 7})

    assert "keep their label" in study.run("controlarm", "upgrade")
    assert "analyse" in rewrites.repro()
    assert rewrites.json("metrics/summary.json") == earned
