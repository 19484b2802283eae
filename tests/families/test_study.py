"""The families study and `controlarm semantics`, driven as a user drives them."""

import polars as pl
import pytest

from tests.study import SMALL_WORLD, new_study

pytestmark = pytest.mark.slow

HERE = "studies/families"
SMALL = {"aligner": {"clusters": 10, "restarts": 1, "batch_size": 200, "iterations": 2}, "components": [1]}


def in_study(study, *command, **options):
    return study.run(*command, folder=HERE, **options)


@pytest.fixture
def fresh(tmp_path):
    study = new_study(tmp_path / "study")
    study.set("conf/source/demo.yaml", world=SMALL_WORLD)
    study.set(f"{HERE}/conf/profile/demo.yaml", **SMALL, fit_seeds=[0], shifts=["frequencies"])
    study.set(f"{HERE}/conf/profile/confirmatory.yaml", **SMALL, fit_seeds=[100], shifts=[])
    return study


def test_an_unlocked_run_reports_its_failures_and_can_never_be_confirmed(fresh):
    fit = "src/controlarm/fits/job.py", "    started = "
    fresh.edit(*fit, "    assert len(task.x_rows) == 400, 'thinned'\n    started = ")
    assert "8 of the fits and checks failed" in in_study(fresh, "dvc", "repro", ok=False)
    summary = fresh.json(f"{HERE}/metrics/summary.json")
    assert [summary[key] for key in ("status", "evidence", "fits_ok", "fits_failed")] == ["failed", "synthetic", 9, 8]
    assert list(summary["foscttm"]) == ["resnet-50+bert", "resnet-50+gpt2", "vit-b32+bert", "vit-b32+gpt2"]
    assert "resnet-50+bert/seed-0/frequencies" in (fresh.root / HERE / "plots/report.html").read_text("utf-8")

    fresh.set(f"{HERE}/params.yaml", profile="confirmatory")  # other seeds and settings, and the same families
    assert "will be exploratory" in in_study(fresh, "controlarm", "lock", "--reason", "Late")


def test_a_confirmatory_run_needs_the_lock_and_a_later_change_makes_it_exploratory(fresh):
    fresh.set(f"{HERE}/params.yaml", profile="confirmatory")
    assert "run `controlarm lock` first" in in_study(fresh, "dvc", "repro", ok=False)
    for changes, cause in [
        ({"components": [16]}, "bert has only 16 dimensions"),
        ({"components": [1], "aligner": {"clusters": 120}, "shifts": ["frequencies"]}, "the shift frequencies leaves"),
    ]:
        fresh.set(f"{HERE}/conf/profile/confirmatory.yaml", **changes)
        assert cause in in_study(fresh, "controlarm", "lock", "--reason", "Impossible", ok=False)
    fresh.set(f"{HERE}/conf/profile/confirmatory.yaml", **SMALL, shifts=[])
    assert not fresh.stored_fits()
    in_study(fresh, "controlarm", "lock", "--reason", "Other architectures and objectives")
    in_study(fresh, "dvc", "repro")
    assert fresh.json(f"{HERE}/data/analysis.json")["standing"] == "confirmatory"
    families = pl.read_csv(fresh.root / HERE / "metrics/tables/families.csv")
    assert families["fits"].to_list() == [2] * 6
    fresh.edit(f"{HERE}/metrics/tables/families.csv", ",2,", ",3,")
    assert in_study(fresh, "controlarm", "verify", ok=False).count("is not what the stored results") == 1

    fresh.set(f"{HERE}/conf/profile/confirmatory.yaml", aligned_below=0.4)
    assert "settings.aligned_below: 0.25 -> 0.4" in in_study(fresh, "dvc", "repro", ok=False)
    in_study(fresh, "controlarm", "amend", "--reason", "Too strict")
    in_study(fresh, "dvc", "repro")
    assert fresh.json(f"{HERE}/data/analysis.json")["standing"] == "exploratory"


def test_the_controls_apply_to_the_overlap_studys_fits(study):
    assert "choose from" in study.run("controlarm", "semantics", "cleaned", ok=False)
    assert "within category" in study.run("controlarm", "semantics", "fully_dedup", "original/seed-0", folder="conf")
    table = pl.read_csv(study.root / "metrics/semantics.csv")
    assert set(table["fits"]) == {"fully_dedup", "original (diagnostic-only)"}
    assert set(table["control"]) == {"whole gallery", "within category", "hard negatives", "category shifts"}
    own = table.filter(fits="fully_dedup", condition="all queries")["score"].item()
    assert own == pytest.approx(study.json("metrics/summary.json")["foscttm"]["D"], abs=1e-6)
    assert study.repro() == set()
