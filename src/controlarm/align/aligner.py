"""Wasserstein Procrustes (Schnaus et al., arXiv 2610.09411), step by step."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from numbers import Integral
from typing import Any, Literal, Self

import numpy as np
import torch

from controlarm.align import published
from controlarm.align.assignment import Matcher
from controlarm.align.batches import Match, mapped, matched_covariance
from controlarm.align.centers import anchored_grams, centred_gram, tabu_match
from controlarm.align.device_kmeans import kmeans_together
from controlarm.align.kmeans import kmeans
from controlarm.align.pairs import checked_pairs
from controlarm.align.polar import polar_factor
from controlarm.align.screening import LEAST_SCORES, short_tailed_axes
from controlarm.align.sides import Bank, Side, normalise, open_bank, take_rows
from controlarm.arrays.products import inner_products, worth_quantising
from controlarm.arrays.rows import Floats, Indices, Reals, Rows, choose_device, to_numpy
from controlarm.arrays.threads import in_threads
from controlarm.errors import UserError
from controlarm.provenance.streams import stream

Procrustes = Callable[[torch.Tensor, int], torch.Tensor]

TURNED_BATCHES = 8  # the most of y for which a rotated copy is worth its memory


@dataclass(frozen=True, eq=False)
class Alignment:
    """A fitted map. The score of x and y is `transform(x) @ normalise_y(y).T`."""

    map: Floats  # [x width, y width]
    x_mean: Reals
    y_mean: Reals

    def transform(self, x: Rows, device: str | torch.device = "cpu") -> torch.Tensor:
        """Rows of x, centred, of unit length and mapped into y's space."""
        unit = normalise(x, "x", self.x_mean, device)
        return inner_products(unit, torch.from_numpy(np.array(self.map.T, np.float32, order="C")).to(unit.device))

    def normalise_y(self, y: Rows, device: str | torch.device = "cpu") -> torch.Tensor:
        """Rows of y, centred and of unit length."""
        return normalise(y, "y", self.y_mean, device)


class Aligner:
    """What an aligner offers once it is fitted."""

    device: str | torch.device
    _alignment: Alignment | None = None

    @property
    def alignment(self) -> Alignment:
        if self._alignment is None:
            raise UserError("The aligner has no map yet; call fit(x, y) first.")
        return self._alignment

    def transform(self, x: Rows) -> torch.Tensor:
        """Rows of x in y's space."""
        return self.alignment.transform(x, self.device)

    def similarity(self, x: Rows, y: Rows) -> torch.Tensor:
        """The score of every row of x with every row of y."""
        return inner_products(self.transform(x), self.alignment.normalise_y(y, self.device))


@dataclass(eq=False)
class WassersteinProcrustes(Aligner):
    """Learn an orthogonal map from x's space to y's from two sets of rows that are not paired.

    The defaults are the paper's settings. Each side has its own random streams, so x's draws never depend on y.
    """

    clusters: int = 30
    restarts: int = 30
    batch_size: int = 10_000
    iterations: int = 100
    seed: int = 0
    device: str | torch.device = "auto"
    solvers: Literal["fast", "published"] = "fast"
    record: dict[str, Any] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        for name, least in (("clusters", 1), ("restarts", 1), ("batch_size", 1), ("iterations", 0), ("seed", 0)):
            value = getattr(self, name)
            if not isinstance(value, Integral) or int(value) < least:
                raise UserError(f"{name} must be a whole number of at least {least}, not {value!r}.")
        if self.solvers not in ("fast", "published"):
            raise UserError(f"solvers must be 'fast' or 'published', not {self.solvers!r}.")
        if self.solvers == "published":
            published.require_published_solvers()
        choose_device(self.device)

    def fit(self, x: Rows | Side, y: Rows | Side, pairs: Rows | None = None) -> Self:
        """Fit the map. `alignment` then holds it, and `record` the sizes that were really used.

        `pairs` is an n x 2 array of rows of x and their known partners in y. They guide the matching of centres, and
        in each Procrustes step they together weigh as much as all the matched rows.
        """
        return self._fit(self._bank(x, "x"), self._bank(y, "y"), pairs)

    def _fit(self, x: Bank, y: Bank, pairs: Rows | None) -> Self:
        known = checked_pairs(pairs, x.size, y.size)
        weights, blocks = self._read_out(x, y, self._match_clusters(x, y, known), _procrustes(x, y, known))
        if turn := self._turn(x, y):
            axes, turned = turn
            weights, steps = self._refine(x, turned, inner_products(weights, axes), _procrustes(x, turned, known))
            weights = inner_products(weights, axes.T)
        else:
            weights, steps = self._refine(x, y, weights, _procrustes(x, y, known))
        self._alignment = Alignment(weights.contiguous().cpu().numpy(), x.mean.copy(), y.mean.copy())
        self.record = {
            "x_rows": x.size,
            "y_rows": y.size,
            "x_batch_size": min(int(self.batch_size), x.size),
            "y_batch_size": min(int(self.batch_size), y.size),
            "read_out_blocks": blocks,
            "refinement_steps": steps,
            "solvers": self.solvers,
        } | ({"known_pairs": len(known)} if len(known) else {})
        return self

    def _bank(self, rows: Rows | Side, name: str) -> Bank:
        side = open_bank(rows, choose_device(self.device), name)
        if self.clusters > min(side.size, self.batch_size):
            raise UserError(
                f"{self.clusters} clusters need as many rows, but {name} has {side.size} and the batch size is "
                f"{self.batch_size}; use fewer clusters."
            )
        return side

    def _draw(self, side: Bank, random: np.random.Generator) -> Indices:
        """One batch in ascending order; all the rows where there are no more than that."""
        return np.sort(random.choice(side.size, min(self.batch_size, side.size), replace=False))

    def _matcher(self, y: Bank) -> Match:
        return Matcher(y.size) if self.solvers == "fast" else published.scipy_assignment

    def _each_restart(self, function: Callable[[int], Any]) -> list[Any]:
        restarts = range(self.restarts)
        # The published solvers keep seeds and thread limits in global state.
        return in_threads(function, restarts) if self.solvers == "fast" else [function(r) for r in restarts]

    def _centers(self, side: Bank, name: str) -> list[Floats]:
        cluster = kmeans if self.solvers == "fast" else published.sklearn_kmeans
        key = (name, self.seed, self.clusters, self.restarts, self.batch_size, self.solvers, side.device)
        if key not in side.centers:
            randoms = [stream(self.seed, "fit", name, "clusters", restart) for restart in range(self.restarts)]
            batches = [self._draw(side, random) for random in randoms]
            if side.device.type == "cuda" and self.solvers == "fast":
                side.centers[key] = kmeans_together(side, batches, self.clusters, randoms)
            else:
                side.centers[key] = self._each_restart(
                    lambda restart: cluster(to_numpy(side.take(batches[restart])), self.clusters, randoms[restart])
                )
        return side.centers[key]

    def _match_clusters(self, x: Bank, y: Bank, known: Indices) -> torch.Tensor:
        """M, the mean over restarts of A' P B / C, for centres A and B and their best permutation P."""
        a, b = self._centers(x, "x"), self._centers(y, "y")
        solve = tabu_match if self.solvers == "fast" else published.mpopt_match
        x_known, y_known = to_numpy(x.take(known[:, 0])), to_numpy(y.take(known[:, 1]))

        def partners(restart: int) -> Floats:
            random = stream(self.seed, "fit", "centre matching", restart)
            if not len(known):
                return b[restart][solve(centred_gram(a[restart]), centred_gram(b[restart]), random)]
            a_gram, b_gram, affinity = anchored_grams(a[restart], b[restart], x_known, y_known)
            return b[restart][solve(a_gram, b_gram, random, affinity)]

        pairs = (torch.from_numpy(np.concatenate(c)).to(x.device).T for c in (a, self._each_restart(partners)))
        return inner_products(*pairs) / (self.restarts * self.clusters)

    def _read_out(
        self, x: Bank, y: Bank, coarse: torch.Tensor, procrustes: Procrustes
    ) -> tuple[torch.Tensor, list[list[int]]]:
        """The first map, from matching block i of each shuffled side under M; and the blocks' sizes."""
        x_order = stream(self.seed, "fit", "x", "read-out").permutation(x.size)
        y_order = stream(self.seed, "fit", "y", "read-out").permutation(y.size)
        match = self._matcher(y)
        covariance, blocks = torch.zeros_like(coarse), []
        for start in range(0, min(len(x_order), len(y_order)), self.batch_size):
            x_ids, y_ids = (np.sort(order[start : start + self.batch_size]) for order in (x_order, y_order))
            covariance += matched_covariance(x, x_ids, y, y_ids, coarse, match)
            blocks.append([len(x_ids), len(y_ids)])
        return procrustes(covariance, sum(map(min, blocks))), blocks

    def _turn(self, x: Bank, y: Bank) -> tuple[torch.Tensor, Bank] | None:
        """New axes for y that let 8-bit products skip half of each row, and y in them. A rotation changes no score."""
        if self.solvers != "fast" or self.iterations < 5 or y.size > TURNED_BATCHES * self.batch_size:
            return None
        batch = y.take(np.arange(0, y.size, -(-y.size // self.batch_size)))
        if min(x.size, y.size, self.batch_size) ** 2 < LEAST_SCORES or not worth_quantising(batch, batch):
            return None
        axes = short_tailed_axes(batch)
        rows = mapped(y, np.arange(y.size), axes.T)
        return axes, Bank(y.size, y.mean, y.device, partial(take_rows, rows), {})

    def _refine(self, x: Bank, y: Bank, weights: torch.Tensor, procrustes: Procrustes) -> tuple[torch.Tensor, int]:
        """Alternate matching a batch and solving for the map; and the number of steps run."""
        x_random, y_random = (stream(self.seed, "fit", name, "refinement") for name in ("x", "y"))
        match = self._matcher(y)
        same_batch_each_step = max(x.size, y.size) <= self.batch_size
        for step in range(self.iterations):
            x_ids, y_ids = self._draw(x, x_random), self._draw(y, y_random)
            covariance = matched_covariance(x, x_ids, y, y_ids, weights, match)
            previous, weights = weights, procrustes(covariance, min(len(x_ids), len(y_ids)))
            if same_batch_each_step and torch.equal(weights, previous):
                return weights, step + 1  # a fixed point: the remaining steps would change nothing
        return weights, int(self.iterations)


def _procrustes(x: Bank, y: Bank, known: Indices) -> Procrustes:
    """The step from the cross-covariance of so many matched rows to a map."""
    if not len(known):
        return lambda covariance, matched: polar_factor(covariance)
    mean_known = inner_products(x.take(known[:, 0]).T, y.take(known[:, 1]).T) / len(known)
    return lambda covariance, matched: polar_factor(covariance + matched * mean_known)
