import re

import polars as pl
import pytest

from controlarm.errors import UserError
from controlarm.studies.rewrites.corpus.source import HeldOut
from controlarm.studies.rewrites.splits.audit import audit_split
from controlarm.studies.rewrites.splits.sets import DOMAIN, MODEL, PERIOD, PROMPT, SPLITS, TEST, TRAIN, UNUSED, VARIANT
from tests.rewrites.pairs import pairs_of, random_text, split_of


def sets_of(split, *documents):
    return [split.items.filter(document=document)["set"][0] for document in documents]


def test_the_demo_supports_every_set_without_a_leak(demo_split):
    assert not any(counts["unavailable"] for counts in demo_split.sets.values())
    assert audit_split(demo_split.items, demo_split.withheld, 0.5)["near_duplicate_pairs"] > 0
    trained = demo_split.pairs(TRAIN)
    assert set(trained["variant"]) == set("ABCDE") and set(trained["model"]) == {"rules-1"}
    assert trained["year"].min() > 1997 and "geology" not in trained["discipline"]
    assert set(demo_split.pairs(PROMPT, MODEL, VARIANT)["document"]) <= set(demo_split.pairs(TEST)["document"])


@pytest.mark.parametrize("seed", range(4))
def test_a_chain_of_authors_and_near_duplicates_stays_together(seed):
    text = random_text(999)
    chain = [{"authors": "Kim Lee"}, {"authors": "Lee, Kim", "original": text}, {"original": f"{text} and more"}]
    split = split_of(pairs_of(chain + [{}] * 97), seed=seed)
    assert len(set(sets_of(split, "d0", "d1", "d2"))) == 1
    assert [split.sets[name]["documents"] for name in SPLITS] == pytest.approx([65, 10, 5, 20], abs=2)


@pytest.mark.parametrize(("column", "setting"), [("model", "models"), ("discipline", "disciplines")])
def test_free_text_is_never_a_label_and_can_still_be_held_out(column, setting):
    text, name = f"A secret note: {random_text(7)}", "Public Health, Environmental and Occupational Health"
    pairs = pairs_of([{column: value} for value in [text, text.upper(), f"{text} more", None] + [name] * 60])
    labels = dict(pairs.select("document", column).rows())
    assert labels["d0"] == labels["d1"] != labels["d2"] and labels["d3"] is None and labels["d4"] == name
    assert re.fullmatch("other-[0-9a-f]{8}", labels["d0"]) and re.fullmatch("other-[0-9a-f]{8}", labels["d2"])
    for wanted in "auto", [text], [labels["d0"]]:
        assert getattr(split_of(pairs, HeldOut(**{setting: wanted})).withheld, setting) == [labels["d0"]]


def test_a_group_across_the_border_of_a_held_out_domain_gives_up_its_smaller_part():
    rows = [{"authors": author, "discipline": field} for author, field in zip("aaabbb", "xxyxyy", strict=True)]
    split = split_of(pairs_of(rows + [{"discipline": "y"}] * 60), HeldOut(disciplines=["X"]))
    assert sets_of(split, "d0", "d1", "d2", "d3") == [DOMAIN, DOMAIN, UNUSED, UNUSED]


@pytest.mark.parametrize(
    ("column", "leak"),
    [
        ("document", "documents in two"),
        ("authors", "authors in two"),
        ("original", "identical originals"),
        ("near", "near-duplicate originals"),
        ("discipline", "held-out discipline"),
        ("year", "held-out period"),
        ("variant", "held-out prompt"),
        ("model", "held-out model"),
    ],
)
def test_the_audit_finds_each_kind_of_leak(demo_split, column, leak):
    donor = demo_split.pairs(
        {"discipline": DOMAIN, "year": PERIOD, "variant": PROMPT, "model": MODEL}.get(column, TEST)
    )[0]
    taken = (donor["original"] + " more") if column == "near" else donor[column]
    items = pl.concat([demo_split.items, demo_split.pairs(TRAIN)[0].with_columns(taken)])
    with pytest.raises(UserError, match=leak):
        audit_split(items, demo_split.withheld, 0.5)


def test_a_group_that_swallows_the_corpus_is_warned_of_or_refused():
    split = split_of(pairs_of([{"authors": "A Prolific"}] * 60 + [{}] * 40))
    assert "60 of 100 documents" in audit_split(split.items, split.withheld, 0.5)["warnings"][0]
    assert sets_of(split, "d0") == [TRAIN] and split.sets[TEST]["documents"] == 20
    with pytest.raises(UserError, match=r"largest group .* has 100"):
        split_of(pairs_of([{"authors": "A Prolific"}] * 100))


def test_sets_that_the_fields_cannot_support_are_unavailable():
    split = split_of(pairs_of([{"model": "m"}] * 50))
    assert split.available(TEST, DOMAIN, PERIOD, PROMPT, MODEL, VARIANT) == [TEST]
    assert split.sets[PERIOD]["unavailable"] == "the pairs have no year"
    with pytest.raises(UserError, match="no valid pair is from 1800"):
        split_of(pairs_of([{"year": 1999}]), HeldOut(until_year=1800))
    with pytest.raises(UserError, match="names the model 'n'"):
        split_of(pairs_of([{"model": "m"}] * 50), HeldOut(models=["n"]))


def test_auto_holds_out_a_minor_value_and_the_earliest_tenth():
    rows = [{"discipline": "aaaaaabbbbbbccd"[at % 15], "year": 2000 + at // 6} for at in range(120)]
    withheld = split_of(pairs_of(rows)).withheld
    assert (withheld.disciplines, withheld.until_year, withheld.models) == (["c"], 2001, [])
