"""M1, M2 and M3: one Transformer encoder-decoder, with parts that can be switched on."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from controlarm.rewrites.metrics.names import FEATURES
from controlarm.studies.rewrites.models.architecture import Architecture
from controlarm.studies.rewrites.models.following import FIRST_WEIGHTS, Trail
from controlarm.studies.rewrites.models.losses import (
    NEVER,
    adversary_loss,
    contrastive_loss,
    small_head,
    summarise_logits,
)
from controlarm.training.batches import Batch
from controlarm.training.layers import Linear, TokenEmbedding
from controlarm.training.loss import Loss
from controlarm.training.tokeniser import PAD, START
from controlarm.training.transformer import Cache, Decoder, Encoder

TRUE_STYLE_SHARE = 0.5
LEAST_LOGIT = -60.0  # below about -87 the exponential is denormal, which a processor computes very slowly


@dataclass
class Reading:
    """What the decoder knows of the rewrites. It is made from their tokens alone."""

    source: Tensor
    cache: Cache
    summary: Tensor
    pointer_keys: Tensor | None
    style: Tensor | None
    trail: Trail

    def keep(self, rows: Tensor) -> None:
        self.trail.keep(rows)
        self.cache.keep(rows)
        self.source, self.summary = self.source[rows], self.summary[rows]
        self.pointer_keys, self.style = (
            None if part is None else part[rows] for part in (self.pointer_keys, self.style)
        )


class Network(nn.Module):
    """Copying is by one softmax over the vocabulary and the source's positions; a token's chance is the sum over both.
    With `follow`, positions that go on from what was last copied are favoured.

    With style conditioning the decoder is told the style features of the text to write. They are predicted from the
    rewrite, except for half of the training examples, which get their original's.
    """

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture, width = architecture, architecture.shape.width
        self.embedding = TokenEmbedding(architecture.vocabulary, width)
        self.encoder, self.decoder = Encoder(architecture.shape), Decoder(architecture.shape)
        if architecture.copy:
            self.pointer_query, self.pointer_key = Linear(width, width), Linear(width, width)
        if architecture.follow:
            self.cue_weights = Linear(width, len(FIRST_WEIGHTS))
            nn.init.zeros_(self.cue_weights.weight)
            self.cue_weights.bias = nn.Parameter(torch.tensor(FIRST_WEIGHTS))
        if architecture.style:
            self.style_head, self.style_input = small_head(width, len(FEATURES)), Linear(len(FEATURES), width)
            nn.init.zeros_(self.style_input.weight)
        if architecture.adversary:
            self.adversary = small_head(width, architecture.variants)
        if architecture.contrastive:
            self.projection = small_head(width, width)

    def read(self, source: Tensor, capacity: int = 0) -> Reading:
        present = source != PAD
        states = self.encoder(self.embedding(source), present)
        summary = ((present / present.sum(dim=1, keepdim=True))[:, None] @ states)[:, 0]
        return Reading(
            source,
            self.decoder.start(states, present, capacity),
            summary,
            self.pointer_key(states) if self.architecture.copy else None,
            self.style_head(summary) if self.architecture.style else None,
            Trail.start(source),
        )

    def next_chances(self, last: Tensor, reading: Reading) -> Tensor:
        """By [text, token], the probability of what follows the tokens `last`."""
        hidden = self._hidden(last[:, None], reading, reading.style)
        logits = self.embedding.logits(hidden[:, 0])
        if reading.pointer_keys is None:
            return logits.softmax(dim=1, dtype=torch.float32)
        pointer = self._pointer(hidden, last[:, None], reading)[:, 0]
        chances = torch.cat([logits, pointer], dim=1).softmax(dim=1, dtype=torch.float32)
        return chances[:, : logits.shape[1]].scatter_add(1, reading.source, chances[:, logits.shape[1] :])

    def forward(self, batch: Batch) -> Loss:
        parts, reading, present = self.architecture, self.read(batch["source"]), batch["target"] != PAD
        style = None if reading.style is None else reading.style.detach()
        if style is not None and self.training:
            style = torch.where(torch.rand_like(style[:, :1]) < TRUE_STYLE_SHARE, batch["style"], style)
        true, typical = self._log_chances(batch["target"], present, reading, style)
        objective = -(1 - parts.smoothing) * true.mean() - parts.smoothing * typical
        if parts.factual:
            facts = batch["facts"][present]
            objective = objective - parts.factual * (true * facts).sum() / facts.sum().clamp(min=1)
        if reading.style is not None:
            objective = objective + parts.style * nn.functional.mse_loss(reading.style.float(), batch["style"])
        if parts.adversary:
            objective = objective + adversary_loss(self.adversary, reading.summary, batch["variant"], parts.adversary)
        if parts.contrastive:
            objective = objective + parts.contrastive * contrastive_loss(
                self.projection(reading.summary), batch["passage"]
            )
        return Loss(objective, -true.detach().sum(), len(true))

    def _log_chances(
        self, target: Tensor, present: Tensor, reading: Reading, style: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        """Of each target token, and the mean over the vocabulary, which label smoothing raises."""
        written = nn.functional.pad(target[:, :-1], (1, 0), value=START)
        hidden = self._hidden(written, reading, style)
        rows = present.flatten().nonzero()[:, 0]
        logits = self.embedding.logits(hidden.flatten(0, 1).index_select(0, rows))
        total, true, mean = summarise_logits(logits, target[present])
        if reading.pointer_keys is not None:
            pointer = self._pointer(hidden, written, reading).flatten(0, 1).index_select(0, rows)
            matches = (reading.source[:, None] == target[:, :, None])[present]
            chances = torch.cat([total[:, None], pointer], dim=1).log_softmax(dim=1, dtype=torch.float32)
            total = total - chances[:, 0]  # now over the source's positions too
            copied = (chances[:, 1:].clamp(min=LEAST_LOGIT).exp() * matches).sum(dim=1)
            return torch.logaddexp(true - total, copied.clamp(min=1e-30).log()), (mean - total).mean()
        return true - total, (mean - total).mean()

    def _hidden(self, tokens: Tensor, reading: Reading, style: Tensor | None) -> Tensor:
        inputs = self.embedding(tokens, reading.cache.length)
        hidden: Tensor = self.decoder(
            inputs if style is None else inputs + self.style_input(style)[:, None], reading.cache
        )
        return hidden

    def _pointer(self, hidden: Tensor, written: Tensor, reading: Reading) -> Tensor:
        assert reading.pointer_keys is not None
        scores: Tensor = self.pointer_query(hidden) @ reading.pointer_keys.mT / math.sqrt(hidden.shape[2])
        if self.architecture.follow:
            scores = scores + (reading.trail.cues(reading.source, written) * self.cue_weights(hidden)[:, :, None]).sum(
                3
            )
        return scores.masked_fill((reading.source == PAD)[:, None], NEVER)
