"""The whole study on a small world, through DVC."""

import shutil
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from controlarm.provenance.formats import write_json
from controlarm.stats.components import decompose
from controlarm.studies.pretraining.analysis import analyse, analysis_files
from controlarm.studies.pretraining.report import pretraining_report
from tests.report.browser import answer_of, assert_fits_screens_and_paper
from tests.study import Study, new_study

pytestmark = pytest.mark.slow
FOLDER = "studies/pretraining"
PROFILE = f"{FOLDER}/conf/profile/demo.yaml"


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """A registered run, and what the study said before it was registered."""
    study = new_study(tmp_path_factory.mktemp("pretraining") / "study")
    study.set("conf/source/demo.yaml", world={"images": 600, "texts": 900, "validation": 300})
    study.set(f"{FOLDER}/conf/corpus/demo.yaml", scenes=1500)
    study.set(PROFILE, purpose="confirmatory", pretraining_seeds=[1, 2], fit_seeds=[0, 1])
    study.set(PROFILE, training={"steps": 60}, split={"held_out_sources": 200})
    refusal = study.run("dvc", "repro", folder=FOLDER, ok=False)
    assert "run `controlarm lock` first" in refusal and not (study.root / FOLDER / "data/encoders").exists()
    study.run("controlarm", "lock", "--reason", "A test.", folder=FOLDER)
    study.repro(folder=FOLDER)
    return study


def test_encoders_are_trained_and_align_better_than_chance(finished):
    summary = finished.json(f"{FOLDER}/metrics/summary.json")
    assert [summary[key] for key in ("status", "evidence", "encoders", "fits_ok")] == ["ok", "synthetic", 8, 16]
    assert max(summary["foscttm"].values()) < 0.4 and sum(summary["variance_share"].values()) == pytest.approx(1)
    encoders = pl.read_csv(finished.root / FOLDER / "metrics/tables/encoders.csv")
    assert encoders["parameters"].n_unique() == encoders["tokens"].n_unique() == 1
    assert encoders["best_validation_loss"].n_unique() == 8 and encoders["paired_ceiling"].max() < 0.3
    assert finished.json(f"{FOLDER}/data/corpora/corpora.json")["left_out"]["validation_sources"] >= 20
    assert not list(finished.root.glob(".controlarm/pretraining/checkpoints/*"))


def test_each_effect_belongs_to_its_factor(finished):
    fits, effects = (pl.read_csv(finished.root / FOLDER / f"metrics/tables/{name}.csv") for name in ("fits", "effects"))
    expected = [
        fits.filter(**{factor: second})["foscttm"].mean() - fits.filter(**{factor: first})["foscttm"].mean()
        for factor, first, second in [("objective", "masked", "causal"), ("corpus", "a", "b")]
    ]
    assert effects["value"][:2].to_list() == pytest.approx(expected)


def test_verify_finds_one_changed_number(finished, tmp_path):
    other = Study(shutil.copytree(finished.root, tmp_path / "other"))
    other.edit(f"{FOLDER}/metrics/tables/fits.csv", ",0,", ",7,")
    said = other.run("controlarm", "verify", folder=FOLDER, ok=False)
    assert said.count("is not what the stored results") == 1 and "schedule.json: has the outcomes" in said


def test_a_failed_fit_is_reported_and_leaves_the_variance_unseparated(finished, tmp_path):
    data = shutil.copytree(finished.root / FOLDER / "data", tmp_path / "data")
    index = finished.json(f"{FOLDER}/data/fits/index.json")
    index["fits"][3] |= {"error": "<out of memory>", "files": {}}
    write_json(data / "fits/index.json", index)
    analysis = analyse(data)
    summary = analysis_files(analysis)[1]
    assert (summary["status"], summary["fits_failed"]) == ("failed", 1) and "variance_share" not in summary
    page = pretraining_report(analysis, data)
    assert "&lt;out of memory&gt;" in page and "incomplete: 1 of 16 fits" in answer_of(page)


def test_the_report_opens_with_the_effect_that_the_scores_hold(finished):
    data, noise = finished.root / FOLDER / "data", np.random.default_rng(0).normal(0, 0.001, (2, 2, 3, 3))
    for cells, expected in [  # by objective and corpus
        ([[0.1, 0.1], [0.3, 0.3]], "better with the masked objective than with the causal objective; no effect of"),
        ([[0.3, 0.1], [0.3, 0.1]], "better with corpus b than with corpus a; no effect of the objective"),
        ([[0.1, 0.1], [0.1, 0.1]], "neither the training objective nor the corpus made a detectable difference"),
        ([[0.5, 0.5], [0.5, 0.5]], "Alignment did not work"),
    ]:
        parts = decompose(np.array(cells)[..., None, None] + noise)
        assert expected in answer_of(pretraining_report(replace(analyse(data), decomposition=parts), data))
    assert_fits_screens_and_paper((finished.root / FOLDER / "plots/report.html").read_text("utf-8"))


def test_new_fit_seeds_of_seen_encoders_are_exploratory_and_train_nothing(finished):
    stored = set(finished.root.glob(".controlarm/pretraining/*/weights.safetensors"))
    finished.set(PROFILE, fit_seeds=[5, 6])
    finished.run("controlarm", "amend", "--reason", "Other seeds.", folder=FOLDER)
    assert finished.repro("train", folder=FOLDER) == {"plan", "train"}
    assert finished.json(f"{FOLDER}/data/plan.json")["standing"] == "exploratory"
    stale = finished.run("dvc", "repro", "--single-item", "analyse", folder=FOLDER, ok=False)
    assert "are not those that the present settings" in stale
    assert set(finished.root.glob(".controlarm/pretraining/*/weights.safetensors")) == stored and len(stored) == 8


def test_another_split_and_other_seeds_do_not_make_the_effects_unseen(finished, tmp_path):
    other = Study(shutil.copytree(finished.root, tmp_path / "other"))
    shutil.rmtree(other.root / FOLDER / "registration")
    other.set(PROFILE, split={"held_out_sources": 201}, pretraining_seeds=[8, 9])
    assert "already existed" in other.run("controlarm", "lock", "--reason", "Again.", folder=FOLDER)
