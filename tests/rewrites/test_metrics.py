from decimal import Decimal

import numpy as np
import polars as pl
import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import wasserstein_distance

from controlarm.embeddings.encoders import load_encoder
from controlarm.rewrites.language import is_english
from controlarm.rewrites.metrics import verbatim
from controlarm.rewrites.metrics.distance import bootstrap_distances, feature_distances, spread
from controlarm.rewrites.metrics.factual import factual_scores, numbers_in
from controlarm.rewrites.metrics.names import FEATURES
from controlarm.rewrites.metrics.score import score_pairs
from controlarm.rewrites.metrics.style import flesch, style_features, syllables_of
from controlarm.rewrites.metrics.verbatim import chrf, verbatim_scores
from controlarm.stats.bootstrap import cluster_weights
from tests.rewrites.pairs import STUDY

PIECES = [*"ab1.,-()' \n\u00a0\x1céж😀", "&amp;", "&lt;", "<skipped>", "[[CIT1]]", " the ", "3.5"]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)


def assert_equal_to_sacrebleu(outputs, originals):
    found, pairs = verbatim_scores(outputs, originals), list(zip(outputs, originals, strict=True))
    for name, metric in ("chrf", sacrebleu.CHRF(word_order=2)), ("bleu", sacrebleu.BLEU(effective_order=True)):
        expected = [metric.sentence_score(output, [original]).score for output, original in pairs]
        assert found[name].to_list() == pytest.approx(expected, abs=1e-9)


@given(st.lists(st.tuples(TEXTS, TEXTS), min_size=1, max_size=12))
def test_chrf_and_bleu_equal_sacrebleu_on_awkward_texts(pairs):
    assert_equal_to_sacrebleu(*zip(*pairs, strict=True))


def test_real_pairs_score_as_under_sacrebleu_and_rouge_score(real_data, monkeypatch):
    from rouge_score.rouge_scorer import RougeScorer

    monkeypatch.setattr(verbatim, "PAIRS_A_BATCH", 16)
    pairs = pl.concat(
        pl.read_ndjson(path)["rewrite", "original"] for path in sorted(real_data.glob("rewrites/*.jsonl"))
    )[::40]
    assert_equal_to_sacrebleu(pairs["rewrite"].to_list(), pairs["original"].to_list())
    plain = [pair for pair in pairs.rows() if "".join(pair).isascii()]
    expected = [RougeScorer(["rougeL"]).score(original, output)["rougeL"].fmeasure for output, original in plain]
    assert len(plain) > 20 and verbatim_scores(*zip(*plain, strict=True))["rouge_l"].to_list() == pytest.approx(
        expected
    )


def test_the_chrf_of_sacrebleus_own_tests():
    output = " risk assessment must be made of those who are qualified and expertise in the sector"
    output += " - these are the scientists ."
    original = "risk assessment has to be undertaken by those who are qualified and expert in that area"
    original += " - that is the scientists ."
    assert chrf([output], [original], word_orders=0, beta=3)[0] == pytest.approx(63.361730, abs=1e-6)
    assert chrf([output, "a"], [original, "a"], word_orders=0) == pytest.approx([63.431654, 100], abs=1e-6)


def test_the_simple_verbatim_metrics():
    found = verbatim_scores(["KITTEN", "a  b\n", "", "été [[CIT1]]"], ["sitting", "a b", "a b", "été [[CIT2]]"])
    assert found["edit_similarity"].to_list() == pytest.approx([4 / 7, 1, 0, 11 / 12])
    assert found["exact_match"].to_list() == [0, 1, 0, 0]
    assert found["length_ratio"].to_list() == [1, 1, 0, 1]
    assert found["rouge_l"].to_list() == [0, 1, 0, 0.5]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1,200.50 and 1200.5", ["1200.5", "1200.5"]),
        ("1.2e3, 1.2 \u00d7 10^3, 1.2x10³ or 5 \u00d7 10^{-2}.", ["1200", "1200", "1200", "0.05"]),
        ("pages 10-12 of COVID-19, at -3 or (\u22124)", ["10", "12", "19", "-3", "-4"]),
        ("p < .05. In 2001,2002 and 1,2,3", ["0.05", "2001", "2002", "1", "2", "3"]),
        ("of \u20133.2 in 4\u20135, 10⁻³, 10^-3 or 110", ["-3.2", "4", "5", "0.001", "0.001", "110"]),
        ("as shown [[CIT12]].5 more", ["5"]),
    ],
)
def test_numbers_are_compared_by_value(text, expected):
    assert sorted(value for value, _ in numbers_in(text).elements()) == sorted(map(Decimal, expected))


def test_factual_scores_count_multisets_and_give_one_for_nothing():
    found = factual_scores(["5 5 7 [[CIT1]]", "none", "5 percent", "5"], ["5 8 [[CIT1]] [[CIT1]]", "none", "5%", "5%"])
    assert found.rows() == [(0.5, 1 / 3, 0, 0.5, 0.5), (1, 1, 1, 1, None), (1, 1, 1, 1, 1), (0, 0, 1, 1, 0)]


def test_the_mtld_of_lexicalrichness():
    words = """measure of textual lexical diversity computed as the mean length of sequential words in a text that
    maintains a minimum threshold ttr score iterates over words until ttr scores falls below a threshold then increase
    factor counter by and start over mccarthy and jarvis pg recommends a factor threshold in the range of mccarthy
    mccarthy and jarvis"""
    features = style_features([words]).row(0, named=True)
    assert (features["type_token_ratio"], features["mtld"]) == pytest.approx((39 / 57, 46.79226361031519))
    assert style_features(["a b c d e"])["mtld"][0] == 5


def test_flesch_reading_ease():
    assert [flesch(6, 1, 6), flesch(16, 1, 23), flesch(13, 1, 24)] == pytest.approx(
        [116.145, 68.9825, 37.4554], abs=1e-4
    )
    texts = [
        "The cat sat on the mat.",
        "This sentence, taken as a reading passage unto itself, is used to prove a point.",
    ]
    assert style_features(texts)["flesch_reading_ease"].to_list() == pytest.approx([116.145, flesch(15, 1, 21)])
    words = pl.lit(pl.Series(["the", "table", "wanted", "boxes", "makes", "42"]))
    assert pl.select(syllables_of(words)).to_series().to_list() == [1, 2, 2, 2, 1, 1]


def test_the_features_of_a_passage_counted_by_hand():
    text = "However, we didn't test 1,200 cells [[CIT1]]; they were quickly removed (perhaps)."
    text += " Dr. Lee says that motion stops."
    features, empty = style_features([text, "..."]).to_dicts()
    once = "semicolon parenthesis discourse_marker passive nominalisation first_person subordination hedge negation"
    assert len(FEATURES) == 18 and not any(empty.values())
    assert (features["sentences"], features["sentence_length_mean"], features["sentence_length_sd"]) == (2, 8.5, 2.5)
    assert [features[f"{name}_rate"] for name in [*once.split(), "comma"]] == pytest.approx([100 / 17] * 10)
    assert (features["digit_rate"], features["long_word_rate"]) == pytest.approx((400 / 17, 400 / 17))


def test_a_texts_features_owe_nothing_to_its_neighbours():
    texts = ["It is", "moved. So it was", "", "Used, used and used.", "[[CIT1]]", "It is"]
    assert style_features(texts).rows() == [style_features([text]).row(0) for text in texts]
    assert style_features([]).shape == (0, 21)


def test_differences_are_the_outputs_less_the_originals():
    found = score_pairs(["It is not so. It never was."], ["It may be so."])
    assert found.select(pl.col("^.*_difference$")).row(0) == (2, -1, 1)


def test_the_distance_is_close_to_wassersteins_and_no_constant_feature_dominates():
    first, second = np.random.default_rng(0).uniform([[0], [1]], [[1], [3]], size=(2, 2000))
    found = feature_distances(first[:, None], second[:, None], np.array([2.0]))
    assert found[0] == pytest.approx(wasserstein_distance(first, second) / 2, abs=1e-3)
    assert spread(np.array([[0, 10, -1.0], [0, 10, 1]])) == pytest.approx([1, 0.5, 1])


def test_one_output_with_a_feature_that_no_original_has_hardly_moves_the_distance():
    originals = np.zeros((100, 1))
    outputs = np.vstack([originals[1:], [[4]]])
    assert 0 < feature_distances(outputs, originals, spread(originals))[0] < 0.05


@pytest.mark.parametrize("items", [2, 40, 3000])
def test_the_distances_bootstrap_equals_resampling_whole_documents(items):
    generator = np.random.default_rng(items)
    reference, *samples = generator.normal(size=(3, items, 2)).round(1)
    documents, scale = np.arange(items) % max(items // 3, 2), np.array([1.0, 3.0])
    resamples = [
        np.repeat(np.arange(items), row[documents].astype(int))
        for row in next(cluster_weights(documents.max() + 1, 20, 7))
    ]
    expected = [
        [feature_distances(sample[rows], reference[rows], scale).mean() for sample in samples] for rows in resamples
    ]
    assert bootstrap_distances(samples, reference, scale, documents, 20, 7) == pytest.approx(np.array(expected))


@pytest.mark.slow
def test_embedding_similarity_equals_that_of_sentence_transformers(tmp_path, monkeypatch):
    (tmp_path / ".dvc").mkdir()
    monkeypatch.chdir(tmp_path)
    outputs = ["It's so sunny outside!", "He drove to the stadium.", "The weather is lovely today.", " "]
    found = score_pairs(outputs, [outputs[2]] * 4, load_encoder("minilm", STUDY))["embedding_similarity"]
    assert found.to_list() == pytest.approx([0.6660, 0.1046, 1, 0], abs=0.01)


def test_chinese_is_scored_by_character_and_not_by_english_measures():
    output, original = "我们在三个湖中测量了水的温度。", "我们在三个湖里测量了水温。"
    found = score_pairs([output, "It is not so."], [original, "It is so."])
    expected = sacrebleu.BLEU(tokenize="zh", effective_order=True).sentence_score(output, [original]).score
    assert found["bleu"][0] == pytest.approx(expected) and expected > 40 and found["rouge_l"][0] > 0.8
    for name in "facts_changed", "negations_difference", "flesch_reading_ease":
        assert found[name].is_null().to_list() == [True, False]


def test_english_is_told_from_other_languages():
    english = ["Oslo beat Tenby.", "", "12 [[CIT1]]", "The café in São Paulo was shut.", "Cells die; \u03b1 rises."]
    others = [
        "Die Zellen wurden mit Wasser gewaschen.",
        "Les cellules sont lavées.",
        "Клетки промыли.",
        "細胞を洗った。",
    ]
    assert is_english(english + others).to_list() == [True] * 5 + [False] * 4
