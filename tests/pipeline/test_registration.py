import shutil

import pytest
import yaml

from controlarm.provenance.formats import write_json
from controlarm.provenance.hashes import sha256_json
from tests.study import Study

pytestmark = pytest.mark.slow

PROFILE = "conf/profile/confirmatory.yaml"
LOCK = "controlarm", "lock", "--accept-margin", "0.02", "--reason", "the smallest change that matters"


def test_from_the_lock_to_an_amendment_after_unblinding(study, tmp_path):
    smoke = yaml.safe_load((study.root / "conf/profile/smoke.yaml").read_text())
    study.set(PROFILE, aligner=smoke["aligner"], fit_seeds=[0, 1], selection_seeds=[1000, 1001])
    study.set("params.yaml", profile="confirmatory")
    before = study.stored_fits()
    assert "controlarm lock" in study.run("dvc", "repro", ok=False)
    assert study.stored_fits() == before

    study.run("controlarm", "precision", "--assume")
    assert "--accept-margin 0.02" in study.run("controlarm", "lock", "--reason", "x", ok=False)
    assert "exploratory" not in study.run(*LOCK)  # the smoke run was a blind pilot
    assert "the run of smoke on demo" in (study.root / "registration/REGISTRATION.md").read_text()

    study.edit("src/controlarm/report/figures.py", "\n\n", "\n\n# a fix to a plot\n")
    study.edit("src/controlarm/studies/overlap/outputs.py", "Known overlap in each mask.", "A better caption.")
    assert "FOSCTTM" not in study.run("dvc", "repro").upper()
    assert study.json("data/plan.json")["standing"] == "confirmatory"

    # A clone has the results and none of the stored fits, and DVC deletes the last run's record before it refuses.
    study.commit()
    study.run("git", "clone", ".", tmp_path / "clone")
    clone = Study(tmp_path / "clone")
    shutil.copytree(study.root / ".dvc/cache", clone.root / ".dvc/cache")
    clone.set(PROFILE, aligner={"iterations": 3})
    assert "iterations: 2 -> 3" in clone.run("dvc", "repro", ok=False)
    assert "now exploratory" in clone.run("controlarm", "amend", "--reason", "after a look")

    # Another branch turns out to hold an earlier lock, which changes no file here.
    rival = Study(shutil.copytree(study.root, tmp_path / "rival"))
    record = study.json("registration/lock.json") | {"date": "2020-01-01T00:00:00+00:00"}
    record["sha256"] = sha256_json({key: record[key] for key in record.keys() - {"sha256", "format_version"}})
    write_json(rival.root / "registration/lock.json", record)
    rival.commit()
    rival.run("git", "reset", "--hard", "HEAD~")
    rival.run("git", "branch", "earlier", "ORIG_HEAD")
    assert "history of runs and locks has changed" in rival.run("controlarm", "verify", ok=False)
    assert "fit" not in rival.repro("plan")
    assert rival.json("data/plan.json")["standing"] == "exploratory"

    study.set(PROFILE, sensitivity=["length_matched"])
    study.run("controlarm", "amend", "--reason", "a referee asked")
    study.repro()
    plan = study.json("data/plan.json")
    assert plan["standing"] == "confirmatory"
    assert plan["exploratory_contrasts"] == ["delta_pairing_length_matched", "delta_validation_length_matched"]
    assert "Rp-length (exploratory)" in (study.root / "metrics/tables/arms.csv").read_text()

    study.edit("src/controlarm/stats/paired.py", "\n\n", "\n\n# another test\n")
    assert "stats/paired.py" in study.run("dvc", "repro", "--force", "--single-item", "analyse", ok=False)
    assert "stats/paired.py" in study.run("dvc", "repro", ok=False)
    assert "now exploratory" in study.run("controlarm", "amend", "--reason", "a better test")
    study.repro()
    assert study.json("data/plan.json")["standing"] == "exploratory"
    assert "a better test" in (study.root / "plots/report.html").read_text("utf-8")


def test_a_lock_after_an_exploratory_run_is_exploratory_and_takes_none_of_its_fits(study):
    smoke = yaml.safe_load((study.root / "conf/profile/smoke.yaml").read_text())
    small = {"aligner": smoke["aligner"], "fit_seeds": [7], "selection_seeds": [1000]}
    study.set("conf/profile/exploratory.yaml", **small)
    study.set("params.yaml", profile="exploratory")
    study.repro("fit")
    study.set(PROFILE, **small | {"aligner": smoke["aligner"] | {"iterations": 3}})
    study.set("params.yaml", profile="confirmatory")
    study.run("controlarm", "precision", "--assume")
    assert "will be exploratory" in study.run(*LOCK)
    assert "are not those that the present settings" in study.run("dvc", "repro", "--downstream", "plan", ok=False)
    study.repro()
    assert study.json("metrics/summary.json")["delta_pairing"]["standing"] == "exploratory"
    assert "already existed: the run of exploratory on demo" in (study.root / "plots/report.html").read_text("utf-8")


def test_a_pilot_takes_half_the_rows_and_fits_only_the_controls_of_a_method_that_is_not_reduced(study):
    rows = [mask["audits"] for mask in study.json("data/selection/selection.json")["masks"]]
    assert {audit["selected"]["train_y_rows"] for audit in rows} == {rows[2]["population"]["train_y_rows"] // 2}
    study.set("conf/profile/smoke.yaml", aligner={"iterations": 11})
    study.repro()
    assert [*study.json("metrics/summary.json")["foscttm"]] == ["Rv"]
    assert not list(study.root.glob("data/fits/fully_dedup"))
    assert "only random removals from all the texts were fitted" in (study.root / "plots/report.html").read_text(
        "utf-8"
    )
