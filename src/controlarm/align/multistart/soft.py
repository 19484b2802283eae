"""Soft matching and Procrustes in turn, for a batch of maps at once. Nothing here waits for the device."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch

from controlarm.align.multistart.orthogonal import orthogonalised
from controlarm.align.multistart.views import Points
from controlarm.arrays.products import inner_products

SCORES_AT_ONCE = {"cpu": 2**19, "cuda": 2**26}  # a processor is fastest within its cache
LEAST_CHOICE = 1e-20  # keeps every column within reach, and every product clear of underflow
ROUNDS, LAST_ROUNDS = 2, 10


class Field(NamedTuple):
    """Maps [n, width, width] and their objectives."""

    maps: torch.Tensor
    objectives: torch.Tensor


@dataclass(frozen=True, eq=False)
class Course:
    """What maps are refined and judged on: both sides' points in one view.

    `known` is the known pairs' weighted cross-covariance. `softness` is the temperature of the matching, as a share of
    the SD of the scores.
    """

    x: Points
    y: Points
    known: torch.Tensor
    softness: float

    def covariances(self, maps: torch.Tensor, rounds: int, appeal: torch.Tensor | None = None) -> torch.Tensor:
        """Each map's cross-covariance of softly matched points, after so many rounds of Sinkhorn's scaling.

        `appeal` [n, 1, y's points] holds the factors of y's points. It is updated, so that the next step goes on there.
        """
        x, y = self.x, self.y
        appeal = y.weights.repeat(len(maps), 1, 1) if appeal is None else appeal
        temperature = self.softness * (x.variances @ y.variances).sqrt().clamp(min=1e-12)
        mapped = (x.rows @ (maps / temperature)).flatten(0, 1)
        choices = inner_products(mapped, y.rows).unflatten(0, (len(maps), -1))
        torch.softmax(choices, 2, out=choices).clamp_(min=LEAST_CHOICE)
        for _ in range(rounds):
            torch.div(y.weights, x.weights / (appeal @ choices.mT) @ choices, out=appeal)
        shares = x.weights / (appeal @ choices.mT)
        partners = inner_products(choices.mul_(appeal).flatten(0, 1), y.rows.T.contiguous())
        return torch.baddbmm(self.known, x.rows.T * shares, partners.reshape(len(maps), len(x.rows), -1))

    def race(self, maps: torch.Tensor, steps: int) -> Field:
        """Refine each map. Its objective is the mean score of matched points: the covariance's nuclear norm."""
        ends = []
        for batch in self.split(maps):
            appeal = self.y.weights.repeat(len(batch), 1, 1)
            for step in range(1, steps + 1):
                # A matching that is still uneven scores too high, so the one that is judged gets more rounds.
                covariances = self.covariances(batch, LAST_ROUNDS if step == steps else ROUNDS, appeal)
                batch = orthogonalised(covariances)
            ends.append(Field(batch, (batch * covariances).sum((1, 2))))
        return joined(ends)

    def split(self, maps: torch.Tensor) -> Sequence[torch.Tensor]:
        """The maps, in batches whose scores suit the device."""
        return torch.split(maps, max(1, SCORES_AT_ONCE[maps.device.type] // (len(self.x.rows) * len(self.y.rows))))


def joined(fields: list[Field]) -> Field:
    return Field(torch.cat([field.maps for field in fields]), torch.cat([field.objectives for field in fields]))
