"""The models from training to decoding. This needs no polars, so it runs on a bare GPU machine with --noconftest."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from controlarm.studies.rewrites.models.architecture import Architecture
from controlarm.studies.rewrites.models.decoding import decode_greedily
from controlarm.studies.rewrites.models.network import Network
from controlarm.studies.rewrites.models.tunable import Tunable
from controlarm.training import loop
from controlarm.training.batches import Examples, pad
from controlarm.training.gate import overfit_gate
from controlarm.training.shape import Shape
from controlarm.training.tokeniser import END
from controlarm.training.weights import load_weights, weights_bytes
from tests.training import toy
from tests.training.toy import CUDA, DEVICES

VOCABULARY = 40
M1 = Architecture(Shape(32, 2, 1, 64, dropout=0), VOCABULARY)
M3 = replace(M1, copy=True, style=0.1, adversary=0.1, factual=0.5, contrastive=0.1, variants=3)


def examples_of(texts):
    """The target is the source."""

    def collate(rows, _=None):
        tokens, numbers = pad([texts[row] for row in rows]), torch.as_tensor(rows)
        labels = {"variant": numbers % 3, "passage": numbers // 2, "style": (numbers[:, None] + torch.arange(18)).sin()}
        return {"source": tokens, "target": tokens, "facts": tokens == 5} | labels

    return Examples(np.array([[len(text)] * 2 for text in texts]), collate, "", np.arange(len(texts)) // 2)


def random_texts(lengths, end=END):
    rng = np.random.default_rng(0)
    return [[*rng.integers(4, VOCABULARY, length).tolist(), end] for length in lengths]


def small_t5():
    transformers = pytest.importorskip("transformers")
    sizes = {"d_model": 32, "d_kv": 16, "d_ff": 64, "num_layers": 1, "num_heads": 2}
    config = transformers.T5Config(vocab_size=VOCABULARY, decoder_start_token_id=0, **sizes)
    return Tunable(transformers.T5ForConditionalGeneration(config))


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("architecture", [M1, M3], ids=["M1", "M3"])
def test_texts_learned_by_heart_are_decoded(architecture, device):
    texts = random_texts([1, 2, 3, 5, 6, 8, 9, 12])
    examples, run = examples_of(texts), toy.run(steps=100, batch_tokens=256, validate_every=100)
    assert overfit_gate("it", lambda: Network(architecture), examples.collate(np.arange(8)), device).steps > 0
    trained, loaded = loop.train(run, lambda: Network(architecture), examples, examples, device), Network(architecture)
    load_weights(loaded, weights_bytes(trained.model))
    decoded = decode_greedily(loaded.to(device).eval(), texts)
    assert [tokens for tokens, _ in decoded] == [text[:-1] for text in texts]
    loss = -np.average([mean for _, mean in decoded], weights=list(map(len, texts)))
    assert loss == pytest.approx(trained.record["best_validation_loss"], abs=0.01)


@pytest.mark.parametrize("device", [CUDA])
def test_a_pretrained_kind_of_model_learns_and_decodes(device):
    texts = random_texts([1, 2, 3, 5, 6, 8], end=2)  # T5 ends a text with 1, and ids are stored plus one
    examples, run = examples_of(texts), toy.run(steps=150, batch_tokens=256, validate_every=150)
    decoded = loop.train(run, small_t5, examples, examples, device).model.decode(texts)
    assert [[token + 1 for token in tokens] for tokens, _ in decoded] == texts


@pytest.mark.parametrize("device", [CUDA])
@pytest.mark.parametrize(
    "build", [lambda: Network(replace(M3, shape=Shape(256, 4, 2, 512), smoothing=0.1)), small_t5], ids=["M3", "B2"]
)
def test_long_texts_resume_to_the_same_bytes(build, device, tmp_path, monkeypatch):
    """Only long texts make attention split its sums, in an order that could differ from run to run."""
    examples, steps = examples_of(random_texts(range(200, 500, 7))), iter(range(99))
    run = toy.run(steps=8, learning_rate=0.001, batch_tokens=8192, validate_every=4)
    expected = loop.train(run, build, examples, examples, device)

    def fragile(rows, rng):
        if next(steps) == 5:
            raise KeyboardInterrupt
        return examples.collate(rows, rng)

    monkeypatch.setattr(loop, "SECONDS_BETWEEN_CHECKPOINTS", 0)
    arguments = run, build, replace(examples, collate=fragile), examples, device, tmp_path
    with pytest.raises(KeyboardInterrupt):
        loop.train(*arguments)
    resumed = loop.train(*arguments)
    assert weights_bytes(resumed.model) == weights_bytes(expected.model) and resumed.record == expected.record
    assert next(steps) == 9
