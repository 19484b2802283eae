from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from controlarm.errors import UserError
from controlarm.stats.agreement import alpha_interval, krippendorff_alpha
from controlarm.studies.rewrites.review.answers import read_labels, read_ratings
from controlarm.studies.rewrites.review.design import SCALES, rating_design
from controlarm.studies.rewrites.review.errors import error_sample, tally_labels
from controlarm.studies.rewrites.review.ratings import rating_tables
from controlarm.studies.rewrites.review.simulate import SLOPES, simulate_ratings
from tests.rewrites.pairs import results_of

HEADER = "code,fidelity,fluency,authenticity,factual_safety,changed_number\n"


@pytest.fixture(scope="module")
def results(demo_split):
    return results_of(demo_split, {"M": lambda pairs: pairs["original"].str.replace_all(r"\b\d+", "0") + " [[EQ9]]"})


@pytest.fixture(scope="module")
def design(results, protocol):
    return rating_design(results, protocol.review.model_copy(update={"items": 40, "overlap_items": 12}))


def test_each_rater_sees_each_item_once_and_each_condition_equally_often(design):
    assert design["code"].is_unique().all() and design.select("rater", "pair_id").is_unique().all()
    assert dict(design.group_by("block").agg(pl.col("pair_id").n_unique()).rows()) == {
        "pilot": 20,
        "square": 40,
        "overlap": 12,
    }
    for block, each, conditions in ("square", 10, 3), ("overlap", 3, 1):
        part = design.filter(block=block)
        assert part.group_by("rater", "condition").len()["len"].to_list() == [each] * 12
        assert set(part.group_by("pair_id").agg(pl.col("condition").n_unique())["condition"]) == {conditions}


def test_the_sample_is_of_distinct_passages_in_proportion(design, demo_split):
    sample = design.unique("pair_id").join(demo_split.items.select("pair_id", "passage", "set"), on="pair_id")
    assert sample["passage"].is_unique().all()
    assert set(sample.select("block", "set").rows()) == {("pilot", "val"), ("square", "test"), ("overlap", "test")}
    shares = demo_split.pairs("test").unique("passage")["discipline"].value_counts(normalize=True)
    for discipline, share in shares.rows():
        assert abs(sample.filter(block="square", discipline=discipline).height - 40 * share) <= 1


def test_texts_are_restored_and_checked_automatically(design):
    assert not (design["text"] + design["reference"]).str.contains("[[", literal=True).any()
    copies = design.filter(condition="B0")
    assert (copies["text"] == copies["reference"]).all() and not copies["found_changed_number"].any()
    assert design.filter(condition="M")["found_changed_citation"].all()


def test_the_model_recovers_the_simulated_effect_and_alpha_needs_the_overlap(design):
    ratings = simulate_ratings(design, 0)
    tables, quality = rating_tables(ratings), dict(design.group_by("condition").agg(pl.col("chrf").mean()).rows())
    effect = tables["rating_effects"].filter(scale="authenticity", condition="original").row(0, named=True)
    assert 0 < effect["low"] < SLOPES["authenticity"] * (100 - quality["B0"]) < effect["high"]
    assert tables["rating_agreement"].filter(stage="main", question="authenticity")["alpha"][0] > 0
    assert rating_tables(ratings.filter(block="square")[:24])["rating_agreement"]["alpha"].is_null().all()


def test_raters_who_recognise_b0_do_not_break_the_model(design):
    ratings = simulate_ratings(design, 0).with_columns(
        pl.lit(3.0).alias("fluency"),
        pl.lit(None, pl.Float64).alias("authenticity"),
        pl.lit(5.0).alias("factual_safety"),
        fidelity=pl.when(pl.col("text") == pl.col("reference")).then(5.0).otherwise("fidelity"),
    )
    effects = rating_tables(ratings)["rating_effects"].filter(scale="fidelity")
    assert effects.select("condition", "reference").rows() == [("B1", None), ("B0", None), ("original", "M")]


def test_ratings_are_read_back_by_code(design, tmp_path):
    first, second, third = design["code"][:3]
    (tmp_path / "a.csv").write_text(f"{HEADER}{second.lower()},5.0,n/a,1,2,Yes\n{first},1,2,3,4,\n{third},,,,,\n")
    found = read_ratings([tmp_path / "a.csv"] * 2, design).select("code", *SCALES, "changed_number")
    assert found.rows() == [(first, 1, 2, 3, 4, False), (second, 5, None, 1, 2, True)]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("{0},6,1,1,1,", "fidelity is '6'"),
        ("{0},1,3.5,1,1,", "fluency is '3.5'"),
        ("{0},1,1,1,1,maybe", "write yes or no"),
        ("ABC,1,1,1,1,", "on no sheet"),
        ("{0},1,1,1,1,\n{0},2,1,1,1,", "different answers"),
    ],
)
def test_a_faulty_sheet_is_refused(design, tmp_path, rows, message):
    (tmp_path / "a.csv").write_text(HEADER + rows.format(design["code"][0]))
    with pytest.raises(UserError, match=message):
        read_ratings([tmp_path / "a.csv"], design)


def test_the_error_sheet_and_its_tally(results, protocol, tmp_path):
    quarantine = results.split.pairs("train")[:30].with_columns(reason=pl.Series(["rare"] + ["common"] * 29))
    sample = error_sample(results, quarantine, protocol.review.model_copy(update={"error_items": 10}))
    assert sample["origin"].to_list() == ["quarantine"] * 5 + ["worst of M on val"] * 5 + ["worst of M on test"] * 5
    assert "rare" in sample["reason"]
    assert (
        sample["pair_id"][5] == results.sets["val"].pairs["pair_id"][results.sets["val"].runs["M"][0]["chrf"].arg_min()]
    )
    sheet = sample[5:8].with_columns(labels=pl.Series(["Omission; no error", "omission", None]))
    sheet.write_csv(tmp_path / "a.csv")
    tally = tally_labels(read_labels([tmp_path / "a.csv"], protocol.review.error_labels))
    assert tally.select("label", "items", "share").rows() == [("omission", 2, 1), ("no error", 1, 0.5)]
    with pytest.raises(UserError, match="write any of other"):
        read_labels([tmp_path / "a.csv"], ["other"])
    sheet.with_columns(origin=pl.lit("quarantine")).write_csv(tmp_path / "a.csv")
    with pytest.raises(UserError, match="as they were exported"):
        read_labels([tmp_path / "a.csv"], protocol.review.error_labels)


def test_before_the_lock_the_error_sheet_shows_no_confirmatory_document(results, protocol):
    sealed = replace(results, standing=replace(results.standing, registration=None), sets={"val": results.sets["val"]})
    quarantine = pl.concat([results.split.pairs(name)[:3] for name in ("test", "train")]).with_columns(
        reason=pl.lit("x")
    )
    assert set(error_sample(sealed, quarantine, protocol.review).filter(origin="quarantine")["pair_id"]) == set(
        quarantine["pair_id"][3:]
    )


def test_a_system_added_after_scoring_changes_no_sheet(results, protocol):
    before = replace(results, standing=replace(results.standing, ranking=["B1"], blind_systems=["B0", "B1"]))
    after = replace(before, standing=replace(before.standing, ranking=["B1", "M"]))
    assert rating_design(before, protocol.review).equals(rating_design(after, protocol.review))


def test_a_retitled_flag_column_is_refused_and_a_deleted_one_is_not_read_as_no(design, tmp_path):
    (tmp_path / "a.csv").write_text(f"{HEADER.replace('changed_number', 'Numbers?')}{design['code'][0]},1,1,1,1,yes")
    with pytest.raises(UserError, match="lacks the column changed_number and has 'Numbers"):
        read_ratings([tmp_path / "a.csv"], design)
    (tmp_path / "a.csv").write_text(f"{HEADER}{design['code'][0]},1,1,1,1,yes")
    assert read_ratings([tmp_path / "a.csv"], design)["changed_number", "changed_hedge"].row(0) == (True, None)


def test_recognisable_texts_are_disclosed_for_every_condition_and_no_text_counts_twice(design):
    ratings = simulate_ratings(design, 0)
    tables = rating_tables(ratings)
    shares = dict(tables["rating_by_condition"].filter(stage="main")["condition", "same_as_reference"].rows())
    assert shares == {"B0": 1, "B1": 1, "M": 0, "original": 0}
    texts = ratings.filter(pl.col("block") != "pilot").n_unique(["pair_id", "text"])
    assert set(tables["rating_effects"]["ratings"].drop_nulls()) == {texts}


def test_alphas_interval_covers_the_true_agreement():
    generator, covered = np.random.default_rng(0), 0
    for _ in range(40):  # a unit's variance equals the noise's, so alpha is a half
        ratings = (generator.normal(size=60) + generator.normal(size=(3, 60))).round()
        low, high = alpha_interval(ratings, "interval", 199)
        assert low < krippendorff_alpha(ratings, "interval") < high
        covered += low < 0.48 < high
    assert covered >= 34
