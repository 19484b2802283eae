from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from controlarm.errors import UserError
from controlarm.report.numbers import interval
from controlarm.stats import holm
from controlarm.studies.rewrites.analysis import contamination
from controlarm.studies.rewrites.analysis.gains import gain_tables
from controlarm.studies.rewrites.analysis.hypotheses import hypothesis_table
from controlarm.studies.rewrites.analysis.identifiability import identifiability_tables
from controlarm.studies.rewrites.analysis.memorisation import memorisation_table
from controlarm.studies.rewrites.analysis.spend import spend_table
from controlarm.studies.rewrites.analysis.style import area_under_curve, logistic_weights, style_tables
from controlarm.studies.rewrites.answer import answer_of
from tests.rewrites.pairs import pairs_of, random_text, results_of, split_of


@pytest.fixture(scope="module")
def results(demo_split):
    systems = {
        "oracle": lambda pairs: pairs["original"],
        "careless": lambda pairs: pairs["rewrite"].str.replace_all(r"\b\d+", "some"),
        "liar": lambda pairs: (
            pairs["original"].str.replace_all(r"(\d) weeks|(\d)%", "$1$2 years").str.replace(" the ", " Moyo's ")
        ),
        "parrot": lambda pairs: demo_split.pairs("train")["original"][: pairs.height],
    }
    return results_of(demo_split, systems, ["test"])


@pytest.fixture(scope="module")
def tables(results):
    return gain_tables(results) | style_tables(results)


def verdicts(results, tables, system):
    return hypothesis_table(replace(results, standing=replace(results.standing, ranking=[system])), tables)


def test_verdicts_for_a_perfect_an_identical_and_a_careless_system(results, tables):
    perfect, identical, careless = (verdicts(results, tables, system) for system in ("oracle", "B1", "careless"))
    assert perfect["verdict"].to_list() == ["supported"] * 4
    assert perfect["p_value"].to_list() == [2 / 1000] * 4
    assert identical.select("p_value", "verdict").rows() == [
        (1, "not shown"),
        *[(0.002, "supported")] * 2,
        (1, "not shown"),
    ]
    assert identical["p_holm"].to_list() == holm(identical["p_value"]).tolist()
    assert careless["verdict"][:3].to_list() == ["contradicted"] * 3


def test_a_set_of_a_few_documents_supports_nothing():
    few = results_of(split_of(pairs_of([{}] * 25)), {"oracle": lambda pairs: pairs["original"]}, ["test"])
    assert set(hypothesis_table(few, gain_tables(few) | style_tables(few))["verdict"]) == {
        "too few documents",
        "not applicable",
    }


def test_each_kind_of_stratum_parts_the_set_and_averages_to_its_gain(tables):
    overall = tables["scores"].filter(system="oracle", metric="chrf").row(0, named=True)
    assert overall["gain"] == pytest.approx(100 - overall["b0"])
    strata = tables["strata"].filter(system="oracle", metric="chrf")
    parts = strata.group_by("by").agg(pl.col("items").sum(), total=pl.col("gain").dot("items"))
    assert set(parts["items"]) == {overall["items"]} and parts.height == 7
    assert parts["total"].to_list() == pytest.approx([overall["gain"] * overall["items"]] * 7)
    deciles = strata.filter(by="similarity decile")["gain"]
    assert len(deciles) == 10 and deciles[0] > deciles[4] > deciles[9]


def test_style_follows_the_demos_rules(tables):
    shift = tables["style_shift"].filter(feature="word_length").rows_by_key("variant", named=True, unique=True)
    assert 0 < shift["A"]["low"] < shift["A"]["high"] < shift["D"]["low"]
    assert tables["style_distance"].filter(system="oracle")["mean"][0] == 0
    probe = tables["style_probe"].rows_by_key("system", named=True, unique=True)
    assert probe["B0"]["mean"] < 0.2 < 0.8 < probe["oracle"]["mean"] == probe["the originals"]["mean"]


def test_the_probe_equals_scikit_learns():
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import roc_auc_score

    features = np.random.default_rng(0).normal(size=(60, 3)).round(1)
    labels = features[:, 0] + features[:, 1] > 0
    expected = LogisticRegression(tol=1e-10).fit(features, labels)
    assert logistic_weights(features, labels) == pytest.approx([*expected.intercept_, *expected.coef_[0]], abs=1e-4)
    assert area_under_curve(features[labels, 0], features[~labels, 0]) == pytest.approx(
        roc_auc_score(labels, features[:, 0])
    )


def test_the_memorisation_audit_flags_a_parrot_and_not_an_oracle(results):
    found = memorisation_table(results)
    assert found.filter("flagged")["system"].to_list() == ["parrot"]
    assert found.filter(system="parrot").select("mean_jaccard", "long_run", "own_passage").row(0) == (1, 1, 0)


def test_the_memorisation_audit_counts_a_passage_that_leaked(results):
    leaked = results.sets["test"].pairs[0].with_columns(set=pl.lit("train"))
    split = replace(results.split, items=pl.concat([results.split.items, leaked]))
    assert memorisation_table(replace(results, split=split)).filter(system="oracle")["own_passage"][0] >= 1


def test_identifiability_of_an_oracle_and_the_ambiguity_search(results):
    twins = identifiability_tables(results)["within_original"]
    assert twins.filter(system="oracle")["mean"].to_list() == pytest.approx([100, 100])
    assert twins.filter(system="B0")["mean"].max() < 90
    rows = [{"rewrite": random_text(999), "original": original} for original in ("aaaaaa aa", "bbbbbb bb")]
    for extra, expected in ([], (0, None)), (rows, (1, 0)):
        found = identifiability_tables(results_of(split_of(pairs_of(extra + [{}] * 30)), {}, ["val"]))
        assert found["ambiguity"].select("passage_pairs", "oracle_ceiling").row(0) == expected


def test_contamination_is_found_across_lines_and_batches(tmp_path, monkeypatch):
    monkeypatch.setattr(contamination, "CHARACTERS_A_BATCH", 50)
    texts = [random_text(seed, 31) for seed in range(4)]
    (tmp_path / "a.txt").write_text(f"Before. {texts[0].upper().replace(' ', chr(10))} After.")
    (tmp_path / "b.csv").write_text(f"text\n{' '.join(texts[1].split()[:21])}\n{' '.join(texts[2].split()[:11])}\n")
    assert contamination.coverage(texts, [tmp_path / "a.txt", tmp_path / "b.csv"]).tolist() == [1, 0.5, 0, 0]


def test_spend_is_summed_by_currency(tmp_path):
    (tmp_path / "a.csv").write_text('job,cost,currency\na,0.1,usd\nb,0.2,USD\nc,"€1,003.0",\nTotal,3.3,\n', "utf-8")
    assert spend_table({"api": [tmp_path / "a.csv"]}).rows() == [("api", "USD", 2, 0.3), ("api", "€", 1, 1003)]
    (tmp_path / "a.csv").write_text('cost\n"1,234"\n')
    with pytest.raises(UserError, match="'1,234' as a cost"):
        spend_table({"api": [tmp_path / "a.csv"]})


def test_a_system_that_falsifies_every_passage_fails_on_facts_and_the_report_says_so(results, tables):
    family = verdicts(results, tables, "liar")
    found = dict(family["hypothesis", "verdict"].rows())
    assert (found["chrF++ above B0"], found["changed facts within the margin of B0"]) == ("supported", "contradicted")
    tone, text = answer_of(tables | {"hypotheses": family}, "liar")
    assert tone == "bad" and "comes closer" in text and "less true to the facts" in text
    assert answer_of(tables | {"hypotheses": verdicts(results, tables, "oracle")}, "oracle")[0] == "good"


def test_the_margin_is_tested_on_the_passages_that_have_numbers():
    rows = [
        {
            "original": f"{random_text(at)} of GPT-3 " + "in 7 runs" * (at % 4 == 0),
            "rewrite": f"{random_text([at, 1])} 7",
        }
        for at in range(240)
    ]
    found = results_of(split_of(pairs_of(rows)), {"mute": lambda pairs: ["GPT-3"] * pairs.height}, ["test"])
    row = hypothesis_table(found, gain_tables(found) | style_tables(found)).row(1, named=True)
    assert (row["gain"], row["items"]) == (-1, found.main.pairs["original"].str.contains("7 runs").sum())


def test_measures_for_english_are_not_applicable_to_chinese():
    letters = np.random.default_rng(0).integers(0x4E00, 0x9000, (80, 2, 30))
    rows = [
        dict(zip(("original", "rewrite"), ("".join(map(chr, text)) for text in pair), strict=True)) for pair in letters
    ]
    found = results_of(split_of(pairs_of(rows)), {"oracle": lambda pairs: pairs["original"]}, ["test"])
    tables = gain_tables(found) | style_tables(found)
    family = hypothesis_table(found, tables)
    assert family["verdict"].to_list() == ["supported", *["not applicable"] * 3]
    assert family["p_holm"][0] == family["p_value"][0]
    assert "None of the checks" in answer_of(tables | {"hypotheses": family}, "oracle")[1]


def test_the_floor_of_the_style_distance_lies_between_an_oracle_and_the_rewrites(tables):
    row = tables["style_distance"].filter(system="B0").row(0, named=True)
    assert 0 < row["floor_least"] < row["floor"] < row["floor_most"] < row["mean"]


def test_the_ambiguity_search_says_how_little_it_could_find():
    rows = [{"document": "d", "original": random_text(0)}] * 3 + [{}] * 30
    search = identifiability_tables(results_of(split_of(pairs_of(rows)), {}, ["val"]))["ambiguity"]
    assert search.select("twins", "twins_found", "passage_pairs").row(0) == (3, 0, 0)


def test_a_bound_just_below_zero_is_not_printed_as_zero():
    assert interval((-0.0048, 0.31), 2) == "\N{MINUS SIGN}0.005 to +0.310"
