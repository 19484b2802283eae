import json
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from PIL import Image, ImageOps

from controlarm.errors import UserError
from controlarm.leaks.decisions import add_decisions, pinned_verdicts, read_decisions
from controlarm.leaks.detectors import NearDuplicates
from controlarm.leaks.precision import found_table, precision_table
from controlarm.leaks.review import draw_sample
from controlarm.leaks.search import IMAGES_OF_SPLIT, find_matches, scored_pairs
from controlarm.masks.derive import Population
from controlarm.masks.detected import read_detected, with_detected, write_detected
from controlarm.masks.near import detected_in, near_masks
from controlarm.masks.select import Caps, select
from controlarm.sources.add import add_source
from controlarm.sources.metadata import gather_metadata, identity_of
from controlarm.sources.settings import Source
from controlarm.sources.world import World, draw_scenes
from tests.masks.planted import TEXTS, write_planted
from tests.study import REPOSITORY


@pytest.fixture
def root(tmp_path, monkeypatch):
    (tmp_path / "study/.dvc").mkdir(parents=True)
    shutil.copytree(REPOSITORY / "conf", tmp_path / "study/conf")
    monkeypatch.chdir(tmp_path / "study")
    return tmp_path / "study"


def searched(source, **settings):
    gather_metadata(source, Path("raw"))
    identity = identity_of(source, Path("raw"))
    return Population(identity), find_matches(source, identity, NearDuplicates(**settings), Path("text_images"))


@pytest.fixture
def planted(root):
    source = add_source(root, "mine", write_planted(root.parent / "data"), False)
    return source, *searched(source, bytes=True, pixels=True, phash=6)


def test_each_detector_removes_its_copies_with_their_sources_and_equal_texts_remove_nothing(planted):
    _, population, matches = planted
    masks = list(near_masks(population, matches, [0, 1000]))
    removed = {mask.arm.name: set(range(TEXTS)) - set(mask.train_y_indices) for mask in masks}
    assert {name: rows for name, rows in removed.items() if not name.startswith("R")} == {
        "C-bytes": {0, 6, 7},
        "D-bytes": {0, 1, 6, 7},
        "C-pixels": {0, 2, 6, 7},
        "D-pixels": {0, 1, 2, 3, 6, 7},
        "C-phash": {0, 2, 4, 6, 7},
        "D-phash": set(range(8)),
    }
    controls = [mask for mask in masks if mask.arm.matches]
    assert len({mask.name for mask in masks}) == len(masks) == 18
    for control in controls:
        assert len(control.train_y_indices) == TEXTS - len(removed[control.arm.matches])
        assert 7 not in control.train_y_indices
        assert (0 in control.train_y_indices) == (6 in control.train_y_indices)
    assert (masks[-3].variant, masks[-3].method["threshold"]) == ("fully_dedup_phash_v1", 6)
    assert len(population.derive("fully_dedup").train_y_indices) == TEXTS - 1
    assert found_table(matches).row(2) == ("phash", 6, 4, 3, 1, 1, 6, 1, 0, 4)

    selection = select(
        population.identity, masks, Caps(train=None, queries=None, subset_seed=0), matches.among_validation()
    )
    assert selection.queries["group"].tolist() == [*range(9), 8]


def test_the_cosine_detector_finds_the_hidden_copies_of_a_synthetic_world(root):
    world = World(images=300, texts=300, validation=200, copied=0.2)
    population, matches = searched(Source(name="demo", world=world), cosine=0.99)
    scenes = draw_scenes(world)
    originals = scenes.original[scenes.of_role["train_y"]]
    kept = {mask.arm.name: mask.train_y_indices for mask in near_masks(population, matches, [])}
    assert kept["C-cosine"] == np.flatnonzero((originals < 300) | (originals >= 500)).tolist()
    assert kept["D-cosine"] == np.flatnonzero(originals >= 500).tolist()
    assert len(kept["D-cosine"]) <= len(population.rows["D"]) - 29


@pytest.mark.parametrize(("least", "kept"), [(0.9, 0.87), (0.97, 0.94), (0.995, 0.99)])
def test_a_stricter_cosine_keeps_fewer_near_misses(least, kept):
    assert NearDuplicates(cosine=least).detectors()[0].least_kept == pytest.approx(kept)


@pytest.mark.parametrize("most", [0, 1, 7, 20])
def test_hash_distances_and_their_bands(most):
    (detector,) = NearDuplicates(phash=most).detectors()
    bits = np.arange(64) < np.arange(65)[:, None]  # row d differs from row 0 in d bits
    found = scored_pairs(detector, {"phash": bits[:1]}, {"phash": bits})
    assert found["score"].to_list() == [64 - distance for distance in range(most + 3)]
    assert detector.least_matched == 64 - most
    assert [band.matched for band in detector.bands][-2:] == [True, False]


def test_precision_has_the_exact_binomial_interval_and_unsure_counts_against(planted):
    matches = planted[2]
    said = ["same"] * 7 + ["different"] * 2 + ["unsure"]
    verdicts = {str(number): (verdict, number > 0) for number, verdict in enumerate(said)}
    table = precision_table(matches, [("pixels", 0, str(number)) for number in range(12)], verdicts)
    # R: binom.test(7, 10)
    assert table.row(1) == ("pixels", "identical", True, 4, 12, 7, 2, 1, 1, 0.7, 0.3475, 0.9333)
    assert table.filter(pl.col("detector") != "pixels")["precision"].is_null().all()


def test_the_sample_leaves_out_known_pairs_and_gives_a_pair_one_id(planted):
    source, _, matches = planted
    sample = draw_sample(source, matches)
    assert (len(sample), len({pair.id for pair in sample})) == (2 + 4 + 6, 6)
    assert all(file.name != "y7.png" for pair in sample for file in pair.images)
    assert {pair.images[0].name[0] == "y" for pair in sample} == {True, False}


def test_a_pair_of_images_is_one_trial_however_many_texts_or_files_repeat_it(root):
    folder = write_planted(root.parent / "data")
    shutil.copy(folder / "images/y0.png", folder / "images/y39.png")
    texts = pl.read_csv(folder / "train_y.csv")
    image = pl.when(pl.col("item_id").is_between(10, 38)).then(pl.lit("y0.png")).otherwise("image")
    texts.with_columns(image=image).write_csv(folder / "train_y.csv")
    source = add_source(root, "mine", folder, False)
    matches = searched(source, bytes=True, reviewed_per_band=3)[1]
    sample = [(pair.detector, pair.band, pair.id) for pair in draw_sample(source, matches)]
    table = precision_table(matches, sample, {pair: ("same", True) for *_, pair in sample})
    # R: binom.test(2, 2)
    assert table.select("pairs", "sampled", "same", "low").row(0) == (32, 2, 2, 0.1581)


def test_later_decisions_win_and_a_missing_or_wrong_file_is_explained(root):
    path = root.parent / "decisions.json"
    for fits, decisions in enumerate([{"a": "same", "b": "same"}, {"a": "same", "b": "unsure", "c": "different"}]):
        path.write_text(json.dumps({"format_version": 1, "source": "mine", "decisions": decisions}))
        add_decisions(root, path, "mine", fits)
    assert pinned_verdicts(root, "mine") == {"a": ("same", True), "b": ("unsure", False), "c": ("different", False)}
    assert pinned_verdicts(root, "other") == {}
    shutil.rmtree(root / ".controlarm")
    with pytest.raises(UserError, match=r"no file for the decisions.*controlarm review FILE"):
        pinned_verdicts(root, "mine")
    path.write_text(path.read_text().replace("unsure", "maybe"))
    with pytest.raises(UserError, match=r"decisions\.b"):
        read_decisions(path)


def test_training_images_that_copy_validation_images_leave_no_arm_green(root):
    folder = write_planted(root.parent / "data")
    shutil.copy(folder / "images/v5.png", folder / "images/x10.png")
    with Image.open(folder / "images/v6.png") as original:
        ImageOps.mirror(original).save(folder / "images/x11.png")
    for name in "x12", "v7", "y20":
        Image.new("RGB", (64, 48), "white").save(folder / f"images/{name}.png")
    population, matches = searched(add_source(root, "mine", folder, False), bytes=True, phash=6, aligned=0.94)
    copies = matches.with_validation().filter(split="train_x").select("detector", "row", "other_row").rows()
    assert copies == [("bytes", 10, 5), ("phash", 10, 5), ("aligned", 10, 5), ("aligned", 11, 6)]

    masks = [population.derive("fully_dedup"), *near_masks(population, matches, [])]
    assert set(range(TEXTS)) - set(masks[-1].train_y_indices) == set(range(8))
    selection = select(population.identity, masks, Caps(train=None, queries=None, subset_seed=0))
    write_detected(detected_in(matches, masks, selection), root)
    detected = read_detected(root)
    assert (detected.validation, detected.featureless) == ([0, 1, 2, 3, 5, 6], dict.fromkeys(IMAGES_OF_SPLIT, 1))
    assert detected.kept[masks[0].name]["population"] == {"holdout": 5, "disjoint": 3}
    checks = {mask.arm.name: mask.audits["selected"]["checks"] for mask in with_detected(selection, detected).masks}
    assert {of_arm["holdout"]["result"] for of_arm in checks.values()} == {"detector match"}
    assert [name for name in checks if checks[name]["disjoint"]["result"] == "no known overlap"] == [
        "D-phash",
        "D-aligned",
    ]


def test_settings_without_the_aligned_detector_are_stored_as_before_it():
    assert list(NearDuplicates(phash=6).model_dump()) == ["bytes", "pixels", "phash", "cosine", "reviewed_per_band"]
