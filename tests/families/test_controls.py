from dataclasses import astuple, replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from controlarm.errors import UserError
from controlarm.fits.job import run_fit
from controlarm.fits.stored import StoredFit
from controlarm.jobs.job import Context
from controlarm.masks.cleaned import CLEANED, write_cleaned
from controlarm.masks.select import Caps
from controlarm.provenance.hashes import sha256_file
from controlarm.semantics import negative_vectors as negatives_module
from controlarm.semantics.categories import gather_categories
from controlarm.semantics.controls import _bounds, measure_controls, measure_shifts
from controlarm.semantics.negative_vectors import Negatives, require_same_encoder, simulate_negatives
from controlarm.sources.embeddings import write_embeddings
from controlarm.sources.identity import read_identity
from controlarm.sources.roles import ROLES, SPLIT_OF_ROLE
from controlarm.sources.settings import Source
from controlarm.sources.world import World
from tests.tasks import paper_task

ALIGNER = {"clusters": 10, "restarts": 5, "batch_size": 1000, "iterations": 10}


def fitted_world(data, shared_detail):
    """The arguments of `measure_controls` for two real fits."""
    source = Source(world=World(images=1000, texts=2000, validation=1200, shared_detail=shared_detail))
    selection = write_cleaned(source, Caps(train=None, queries=None, subset_seed=0), data)
    categories = gather_categories(source, read_identity(data / "identity.parquet"), [], for_shifts=True)
    for role in ROLES:
        write_embeddings(source, role, categories.sizes[SPLIT_OF_ROLE[role]], data / role)
    paths = {role: data / role / "rows.npy" for role in ROLES}
    arrays, clean = {role: np.load(path) for role, path in paths.items()}, selection.queries["clean"]
    fits = []
    for seed in range(2):
        task = paper_task(selection.rows["train_x"], selection.rows[CLEANED], seed, clean, clean, **ALIGNER)
        (folder := data / str(seed)).mkdir()
        for name, content in run_fit(Context(arrays, "cpu"), task).items():
            (folder / name).write_bytes(content)
        files = {path.name: sha256_file(path) for path in folder.iterdir()}
        fits.append(StoredFit(folder, f"seed-{seed}", "paper", ALIGNER, seed, paths, {}, None, files))
    return (
        fits,
        selection,
        categories,
        simulate_negatives(arrays["validation_y"], categories.rarest("validation"), clean),
    )


def measured(world):
    return {(each.condition, each.metric): each for each in measure_controls(*world)}


@pytest.fixture(scope="module")
def instances(tmp_path_factory):
    return fitted_world(tmp_path_factory.mktemp("instances"), shared_detail=1)


def test_a_world_that_shares_only_categories_aligns_and_scores_at_the_oracle_within_them(tmp_path):
    found = measured(fitted_world(tmp_path, shared_detail=0))
    assert found["all queries", "FOSCTTM"].score < 0.25
    assert found["queries with a category", "FOSCTTM"].verdict != "better"
    within, first = found["same rarest category", "FOSCTTM"], found["same rarest category", "Recall@1"]
    assert within.score == pytest.approx(0.5, abs=0.03)
    assert first.score == pytest.approx(10 / 1200, abs=0.009)
    assert within.verdict == first.verdict == "no clear difference"
    assert found["counts (simulated)", "accuracy"].score == pytest.approx(0.5, abs=0.06)


def test_a_world_that_shares_instances_beats_the_oracle(instances):
    found = measured(instances)
    assert found["all queries", "FOSCTTM"].baseline == pytest.approx(0.5, abs=0.03)
    assert found["same rarest category", "FOSCTTM"].score < 0.2
    assert found["counts (simulated)", "accuracy"].score > 0.7
    assert {each.verdict for each in found.values() if each.control != "whole gallery"} == {"better"}


def test_a_few_pairs_or_hits_give_no_verdict(instances):
    fits, selection, categories, negatives = instances
    few = Negatives(*(column[:19] for column in astuple(negatives)))
    assert measured((fits, selection, categories, few))["counts (simulated)", "accuracy"].verdict == "no interval"
    misses = np.zeros(100), np.full(100, 0.01), np.arange(100)  # one hit is expected, so none is no surprise
    assert _bounds("Recall@1", *misses) == (-np.inf, np.inf)
    assert _bounds("Recall@1", np.ones(100), *misses[1:]) == pytest.approx((0.99, 0.99))


def test_a_failed_fit_is_not_dropped_from_a_mean(instances):
    fits, selection, categories, negatives = instances
    failed = replace(fits[1], error="out of memory", folder=Path("absent"))
    assert measure_controls([fits[0], failed], selection, categories, negatives) == []
    refits = {f"{fit.name}/frequencies{control}": fit for fit in fits for control in ("", "-random")}
    (same,) = measure_shifts(fits, refits, ["frequencies"], selection, categories)
    assert (same.difference, same.verdict) == (0, "no interval")
    (broken,) = measure_shifts(fits, refits | {"seed-1/frequencies": failed}, ["frequencies"], selection, categories)
    assert (broken.score, broken.verdict) == (None, "incomplete")


def test_embeddings_that_changed_since_the_fit_are_refused(instances, tmp_path):
    (fit, _), *rest = instances
    np.save(tmp_path / "other.npy", np.load(fit.arrays["validation_y"])[::-1])
    with pytest.raises(UserError, match="fitted to other embeddings"):
        measure_controls([replace(fit, arrays=fit.arrays | {"validation_y": tmp_path / "other.npy"})], *rest)


def test_negatives_are_embedded_only_by_the_encoder_of_the_gallery(monkeypatch):
    vectors = np.eye(3, dtype=np.float32)
    monkeypatch.setattr(negatives_module, "_unit_rows", lambda texts, _: vectors[[int(text) for text in texts]])
    captions, encoder = [["0", "1"], ["2"]], SimpleNamespace(name="other")
    gallery = np.array([[0.5**0.5, 0.5**0.5, 0], [0, 0.01, 1]], np.float32)
    require_same_encoder(encoder, captions, gallery)
    for wrong in gallery[::-1], gallery[:, :2]:
        with pytest.raises(UserError, match="name the encoder that made them"):
            require_same_encoder(encoder, captions, wrong)
