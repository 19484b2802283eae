import polars as pl
import pytest

from controlarm.errors import UserError
from controlarm.studies.rewrites.systems.edits import apply_phrases
from controlarm.studies.rewrites.systems.learning import align_pairs, learn_phrases
from controlarm.studies.rewrites.systems.outside import outputs_for, read_outputs
from controlarm.studies.rewrites.systems.settings import PhraseSettings
from tests.rewrites.pairs import pairs_of

SETTINGS = PhraseSettings(longest=4, least_documents=3, least_precision=0.5)


def learned(*pairs, document=None, chosen=None, val=()):
    rows = [{"document": document or str(at), "rewrite": new, "original": old} for at, (new, old) in enumerate(pairs)]
    pairs = pl.DataFrame(rows)
    validation = pl.DataFrame([("v", *pair) for pair in val], pairs.schema, orient="row")
    return learn_phrases(align_pairs(pairs, 4), pl.Series(chosen or [True] * len(rows)), SETTINGS, validation)


def test_substitutions_and_deletions_are_learned_and_keep_the_capitals():
    rules = learned(
        *[("Notably, we utilize 5 cells prior to lunch.", "We use 6 cells before lunch.")] * 3,
        *[("We utilize it.", "We use it.")] * 4,
    )
    assert rules == {"notably ,": "", "prior to": "before", "utilize": "use"}
    texts = ["Notably, cats utilize 5 [[CIT1]].\nPrior to that, no.", "Notably,"]
    assert apply_phrases(texts, rules) == ["Cats use 5 [[CIT1]].\nBefore that, no.", "Notably,"]


def test_the_longest_phrase_wins_and_a_capital_stays_within_its_text():
    rules = {"so": "", "very": "", ",": "", "a lot": "much", "a lot of": "many", "of": "off"}
    texts = ["So, very a lot of cats", "it is so", "", "of a", "lot of"]
    assert apply_phrases(texts, rules) == ["Many cats", "it is", "", "off a", "lot off"]
    assert apply_phrases(texts, {}) == texts


def test_pairs_without_a_change_give_no_rule():
    assert learned(("a sea", "a sea")) == learned(("a sea", "a big sea")) == {}


def test_a_rule_needs_several_documents_and_a_majority():
    changed, kept = ("a vast sea", "a big sea"), ("a vast sky", "a vast sky")
    assert learned(*[changed] * 9, document="one") == learned(*[changed, kept] * 3) == {}
    assert learned(*[changed] * 12, kept) == {"vast": "big"}


def test_only_the_chosen_pairs_count_and_no_phrase_spans_two_rewrites():
    changed, kept = ("a very vast sea", "a big sea"), ("a very vast sky", "a very vast sky")
    assert learned(*[changed, kept] * 3, chosen=[True, False] * 3) == {"very vast": "big"}
    assert learned(*[changed, kept] * 3, chosen=[False, True] * 3) == {}
    assert learned(*[changed] * 3, *[("vast and very", "vast and very")] * 9) == {"very vast": "big"}


@pytest.mark.parametrize("failed", ['"error": "timeout"', '"output": null', '"output": ""'])
def test_a_failed_call_is_not_scored_as_an_empty_output(tmp_path, failed):
    items = pairs_of([{"pair_id": name} for name in "ab"]).with_columns(set=pl.lit("val"))
    (tmp_path / "out.jsonl").write_text(f'{{"pair_id": "a", "output": "x"}}\n{{"pair_id": "b", {failed}}}\n')
    with pytest.raises(UserError, match="no output for 1 pairs of val, such as 'b'"):
        outputs_for("mine", read_outputs([tmp_path / "out.jsonl"], items, 100), items)


def test_outside_outputs_are_put_in_placeholder_form_and_none_may_be_missing(tmp_path):
    items = pairs_of([{"pair_id": name, "rewrite": "See [4]."} for name in "abc"]).with_columns(set=pl.lit("val"))
    (tmp_path / "out.csv").write_text("pair_id,output\nb,-\nc,\na,As in [4].\nquarantined,x\n")
    outputs = read_outputs([tmp_path / "out.csv"], items, 100)
    assert outputs_for("mine", outputs, items[:2]) == ["As in [[CIT1]].", "-"]
    with pytest.raises(UserError, match="no output for 1 pairs of val, such as 'c'"):
        outputs_for("mine", outputs, items)
    (tmp_path / "out.csv").write_text("pair_id,output\na,x\na,y\n")
    with pytest.raises(UserError, match="several outputs for 'a'"):
        read_outputs([tmp_path / "out.csv"], items, 100)


def test_a_capital_goes_with_the_sentence_and_not_with_the_rule():
    rules = learned(*[("Spurred by ants, we dug.", "Driven by ants, we dug.")] * 3)
    texts = ["Spurred on, we were spurred to dig at Spurred Hill."]
    assert apply_phrases(texts, rules) == ["Driven on, we were driven to dig at Spurred Hill."]
    assert apply_phrases(["It is an enormous cat."], {"enormous": "big"}) == ["It is a big cat."]


@pytest.mark.parametrize(
    ("rewrite", "original"),
    [
        ("the tide remains high now", "the tide high now"),
        ("it rose, causing floods", "it rose, and floods"),
        ("we saw three cats", "we saw nine cats"),
        ("the dye is never red", "the dye is always red"),
        ("we went to town today", "we went to Oslo today"),
        ("the price rose today", "the price fell today"),
    ],
)
def test_no_rule_drops_a_verb_or_changes_a_fact(rewrite, original):
    assert learned(*[(rewrite, original)] * 4) == {}


def test_a_rule_that_loses_on_val_is_dropped():
    pairs = [("a vast sea", "a big sea")] * 3
    assert learned(*pairs, val=pairs) == {"vast": "big"} and learned(*pairs, val=[("a vast sky",) * 2]) == {}
