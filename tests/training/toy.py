"""A small encoder-decoder that learns to reverse its input."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

from controlarm.provenance.hashes import sha256_json
from controlarm.training.batches import Examples, pad
from controlarm.training.layers import TokenEmbedding
from controlarm.training.loop import Run
from controlarm.training.loss import token_loss
from controlarm.training.recipe import Recipe
from controlarm.training.shape import Shape
from controlarm.training.tokeniser import END, PAD, START
from controlarm.training.transformer import Decoder, Encoder

CUDA = pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="torch finds no GPU"))
DEVICES = ["cpu", CUDA]
VOCABULARY = 24
SHAPE = Shape(width=32, heads=2, layers=1, feed_forward=64)


class Reverser(nn.Module):
    def __init__(self, shape=SHAPE, smoothing=0.0):
        super().__init__()
        self.embedding = TokenEmbedding(VOCABULARY, shape.width)
        self.encoder, self.decoder, self.smoothing = Encoder(shape), Decoder(shape), smoothing

    def forward(self, batch):
        source, target = batch["source"], batch["target"]
        memory = self.encoder(self.embedding(source), source != PAD)
        hidden = self.decoder(self.embedding(target[:, :-1]), self.decoder.start(memory, source != PAD))
        scored = target[:, 1:] != PAD
        return token_loss(self.embedding.logits(hidden[scored]), target[:, 1:][scored], self.smoothing)


def examples(count, seed):
    rng = np.random.default_rng(seed)
    texts = [rng.integers(4, VOCABULARY, rng.integers(2, 7)).tolist() for _ in range(count)]

    def collate(rows, _):
        return {"source": pad([texts[i] for i in rows]), "target": pad([[START, *texts[i][::-1], END] for i in rows])}

    return Examples(np.array([[len(text), len(text) + 1] for text in texts]), collate, sha256_json(texts))


def run(seed=1, **changes):
    recipe = Recipe(steps=24, warmup_steps=4, learning_rate=0.01, batch_tokens=128, validate_every=5, patience=9)
    return Run("toy", replace(recipe, **changes), seed, {"model": "reverser"}, "0" * 64)
