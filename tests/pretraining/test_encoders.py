import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import torch
from sklearn.linear_model import Ridge

from controlarm.errors import UserError
from controlarm.jobs.job import Context
from controlarm.settings import parse_settings
from controlarm.studies.pretraining.competence import FOLDS, RIDGE, competence, probe_accuracy
from controlarm.studies.pretraining.design import Profile, Tokens, load_profile, members
from controlarm.studies.pretraining.inputs import sibling_pairs
from controlarm.studies.pretraining.model import TextEncoder, embed_items, examples_of
from controlarm.studies.pretraining.orders import Specification, Training
from controlarm.studies.pretraining.tokens import sentences_of, token_table, write_tokens
from controlarm.studies.pretraining.train_job import train_encoder
from controlarm.training.recipe import Recipe
from controlarm.training.shape import Shape
from controlarm.training.tokeniser import END, MASK, PAD, START, Tokeniser, fit_tokeniser
from tests.study import REPOSITORY

STUDY = REPOSITORY / "studies/pretraining"
MASKED = Specification("masked", 280, Shape(32, 2, 1, 32, 0.0), 0.3)
CAUSAL = replace(MASKED, objective="causal")
TEXTS = [
    " ".join(words) for words in np.random.default_rng(0).choice(["a", "cat", "dog", "on", "red", "mat"], (400, 6))
]
TOKENISER = fit_tokeniser(TEXTS, 280)
TABLE = token_table(TOKENISER, pl.Series(TEXTS), 32)


def lines(items):
    return pl.Series(["\n".join(item) for item in items])


def test_tokens_written_in_parts_equal_those_of_one_table(tmp_path, monkeypatch):
    monkeypatch.setattr("controlarm.studies.pretraining.tokens.BYTES_AT_ONCE", 50)
    texts = pl.Series([*TEXTS[:20], "A long text. " * 3 + "of very many odd words " * 9, "!"])
    write_tokens({"training": texts}, Tokens(vocabulary=300, longest=32), tmp_path)
    whole = token_table(Tokeniser((tmp_path / "tokeniser.json").read_text()), texts, 32)
    np.testing.assert_array_equal(np.load(tmp_path / "training.npy"), whole)


def test_every_profile_has_twelve_encoders():
    assert {len(members(load_profile(path.stem, STUDY))) for path in STUDY.glob("conf/profile/*.yaml")} == {12}


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [("fit_seeds", [0], "two or more"), ("training", {"patience": 1}, "unmatch"), ("encoder", {"hedas": 2}, "hedas")],
)
def test_profiles_that_break_the_design_are_refused(key, value, message):
    settings = load_profile("demo", STUDY).model_dump()
    settings[key] = settings[key] | value if isinstance(value, dict) else value
    with pytest.raises(UserError, match=message):
        parse_settings(settings, Profile, "profile")


def test_texts_become_sentences_and_no_item_or_token_is_lost():
    items = [["A cat.  It weighs 3.5 kg!", "a  Dog"], ["...", "!"], ["red " * 9]]
    expected = [(0, " a cat"), (0, " it weighs 3.5 kg"), (0, " a dog"), (1, " "), (2, " red" * 9)]
    assert sentences_of(lines(items)).rows() == expected
    table = token_table(TOKENISER, lines(items), longest=6)
    assert table.shape[1] == 1 + 6 and (table[:, 1] == START).all() and ((table == END)[:, 1:].sum(axis=1) == 1).all()
    found = TOKENISER.decode([table[table[:, 0] == item, 1:].ravel().tolist() for item in range(3)])
    assert found == [" a cat it weighs 3.5 kg a dog", " ", " red" * 9]


def test_masking_hides_its_share_of_words_and_asks_for_them():
    batch = examples_of(TABLE, MASKED).collate(np.arange(400), np.random.default_rng(0))
    original, ids, scored = TABLE[:, 1:].ravel(), batch["ids"].numpy().ravel(), batch["scored"].numpy()
    assert batch["targets"].tolist() == original[scored].tolist() and original[scored].min() > MASK
    assert np.array_equal(np.delete(ids, scored), np.delete(original, scored))
    assert len(scored) / (original > MASK).sum() == pytest.approx(0.3, abs=0.03)
    assert (ids[scored] == MASK).mean() == pytest.approx(0.8, abs=0.05)


def test_the_causal_encoder_is_asked_for_the_next_token_and_cannot_see_it():
    table = np.array([[0, START, 7, 8, END], [1, START, 9, END, PAD]], np.int32)
    batch = examples_of(table, CAUSAL).collate(np.arange(2), None)
    assert (batch["scored"].tolist(), batch["targets"].tolist()) == ([0, 1, 2, 4, 5], [7, 8, END, 9, END])
    ids = torch.tensor([[START, 7, 8], [START, 7, 9]])
    states = [TextEncoder(specification).states(ids)[:, 1] for specification in (CAUSAL, MASKED)]
    assert [torch.allclose(*pair, atol=1e-6) for pair in states] == [True, False]


@pytest.mark.parametrize("specification", [MASKED, CAUSAL])
def test_an_embedding_is_the_mean_of_its_sentences_whatever_else_is_in_the_batch(specification):
    model = TextEncoder(specification)
    items = [["a cat", "a red dog on a mat"], ["a cat"], ["a red dog on a mat"]]
    both, cat, dog = embed_items(model, token_table(TOKENISER, lines(items), 32), "cpu")
    np.testing.assert_allclose(both, (cat + dog) / np.linalg.norm(cat + dog), atol=1e-6)
    np.testing.assert_allclose(
        embed_items(model, token_table(TOKENISER, lines(items[1:2]), 32), "cpu")[0], cat, atol=1e-6
    )


def test_both_objectives_pass_the_gate_learn_and_see_the_same_tokens():
    context, records = Context({"a-training": TABLE[:350], "a-validation": TABLE[350:]}, "cpu"), []
    for specification in MASKED, CAUSAL:
        order = Training("e", specification, "a", 1, Recipe(30, 3, 0.01, 256, 30, 1), ("masked", "causal"), "", None)
        records.append(json.loads(train_encoder(context, order)["training.json"]))
    assert all(each["gate"]["last_loss"] < 0.4 and each["best_validation_loss"] < 2.5 for each in records)
    assert len({(each["parameters"], each["tokens"], each["steps"]) for each in records}) == 1


def test_the_probe_equals_scikit_learns_ridge():
    rng = np.random.default_rng(0)
    labels = rng.integers(4, size=200)
    features, fold, right = rng.normal(size=(200, 6)) + np.eye(6)[labels], np.arange(200) % FOLDS, 0
    for tested in range(FOLDS):
        x, y = features[fold != tested], np.eye(4)[labels[fold != tested]]
        ridge = Ridge(alpha=RIDGE * len(x) * x.var(axis=0).mean()).fit(x, y)
        right += (ridge.predict(features[fold == tested]).argmax(axis=1) == labels[fold == tested]).sum()
    assert probe_accuracy(features, labels) == right / 200 > 0.4


def test_competence_is_perfect_for_equal_siblings_and_chance_for_unrelated_ones():
    first, other = np.random.default_rng(0).normal(size=(2, 400, 8)).astype(np.float32)
    unlabelled = np.full(400, -1)
    perfect = {"sibling_foscttm": 0, "sibling_recall_at_10": 1, "category_accuracy": None}
    assert competence(first, first, unlabelled) == perfect
    assert competence(first, other, unlabelled)["sibling_foscttm"] == pytest.approx(0.5, abs=0.05)


def test_a_source_with_one_text_gives_its_halves():
    texts = pl.DataFrame({"source": ["1", "2", "2"], "text": ["a b c d", "e", "f"]})
    assert [sorted(pair) for pair in sibling_pairs(texts).rows()] == [["a b", "c d"], ["e", "f"]]
