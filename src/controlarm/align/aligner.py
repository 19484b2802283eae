"""Wasserstein Procrustes (Schnaus et al., arXiv 2610.09411), step by step."""

from collections.abc import Callable
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any, Literal, Self

import numpy as np
import torch

from controlarm.align import published
from controlarm.align.assignment import Matcher
from controlarm.align.centers import centred_gram, tabu_match
from controlarm.align.kmeans import kmeans
from controlarm.align.polar import polar_factor
from controlarm.align.sides import Side, normalise, prepare
from controlarm.arrays.products import inner_products
from controlarm.arrays.rows import Floats, Indices, Reals, Rows, choose_device
from controlarm.arrays.threads import in_threads
from controlarm.errors import UserError
from controlarm.provenance.streams import stream

Match = Callable[[torch.Tensor, torch.Tensor, Indices], tuple[Indices, Indices]]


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


@dataclass(eq=False)
class WassersteinProcrustes:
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
    _alignment: Alignment | None = field(default=None, init=False, repr=False)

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

    @property
    def alignment(self) -> Alignment:
        if self._alignment is None:
            raise UserError("The aligner has no map yet; call fit(x, y) first.")
        return self._alignment

    def fit(self, x: Rows | Side, y: Rows | Side) -> Self:
        """Fit the map. `alignment` then holds it, and `record` the sizes that were really used."""
        x, y = self._side(x, "x"), self._side(y, "y")
        weights, blocks = self._read_out(x, y, self._match_clusters(x, y))
        weights, steps = self._refine(x, y, weights)
        self._alignment = Alignment(weights.contiguous().cpu().numpy(), x.mean.copy(), y.mean.copy())
        self.record = {
            "x_rows": len(x.rows),
            "y_rows": len(y.rows),
            "x_batch_size": min(int(self.batch_size), len(x.rows)),
            "y_batch_size": min(int(self.batch_size), len(y.rows)),
            "read_out_blocks": blocks,
            "refinement_steps": steps,
            "solvers": self.solvers,
        }
        return self

    def transform(self, x: Rows) -> torch.Tensor:
        """Rows of x in y's space."""
        return self.alignment.transform(x, self.device)

    def similarity(self, x: Rows, y: Rows) -> torch.Tensor:
        """The score of every row of x with every row of y."""
        return inner_products(self.transform(x), self.alignment.normalise_y(y, self.device))

    def _side(self, rows: Rows | Side, name: str) -> Side:
        device = choose_device(self.device)
        side = rows if isinstance(rows, Side) else prepare(rows, device, name)
        if self.clusters > min(len(side.rows), self.batch_size):
            raise UserError(
                f"{self.clusters} clusters need as many rows, but {name} has {len(side.rows)} and the batch size is "
                f"{self.batch_size}; use fewer clusters."
            )
        return Side(side.rows.to(device), side.host_rows, side.mean, side.centers)

    def _draw(self, side: Side, random: np.random.Generator) -> Indices:
        """One batch in ascending order; all the rows where there are no more than that."""
        rows = len(side.rows)
        return np.sort(random.choice(rows, min(self.batch_size, rows), replace=False))

    def _matcher(self, y: Side, screen: bool) -> Match:
        return Matcher(len(y.rows), screen) if self.solvers == "fast" else published.scipy_assignment

    def _each_restart(self, function: Callable[[int], Any]) -> list[Any]:
        restarts = range(self.restarts)
        # scikit-learn runs its own threads.
        return in_threads(function, restarts) if self.solvers == "fast" else [function(r) for r in restarts]

    def _centers(self, side: Side, name: str) -> list[Floats]:
        cluster = kmeans if self.solvers == "fast" else published.sklearn_kmeans

        def run(restart: int) -> Floats:
            random = stream(self.seed, "fit", name, "clusters", restart)
            return cluster(side.host_rows[self._draw(side, random)], self.clusters, random)

        key = (name, self.seed, self.clusters, self.restarts, self.batch_size, self.solvers)
        if key not in side.centers:
            side.centers[key] = self._each_restart(run)
        return side.centers[key]

    def _match_clusters(self, x: Side, y: Side) -> torch.Tensor:
        """M, the mean over restarts of A' P B / C, for centres A and B and their best permutation P."""
        a, b = self._centers(x, "x"), self._centers(y, "y")
        solve = tabu_match if self.solvers == "fast" else published.mpopt_match

        def partners(restart: int) -> Floats:
            random = stream(self.seed, "fit", "centre matching", restart)
            return b[restart][solve(centred_gram(a[restart]), centred_gram(b[restart]), random)]

        pairs = (torch.from_numpy(np.concatenate(c)).to(x.rows.device).T for c in (a, self._each_restart(partners)))
        return inner_products(*pairs) / (self.restarts * self.clusters)

    def _read_out(self, x: Side, y: Side, coarse: torch.Tensor) -> tuple[torch.Tensor, list[list[int]]]:
        """The first map, from matching block i of each shuffled side under M; and the blocks' sizes."""
        x_order = stream(self.seed, "fit", "x", "read-out").permutation(len(x.rows))
        y_order = stream(self.seed, "fit", "y", "read-out").permutation(len(y.rows))
        match = self._matcher(y, screen=False)  # M has low rank, so its scores crowd too closely for eight bits
        covariance, blocks = torch.zeros_like(coarse), []
        for start in range(0, min(len(x_order), len(y_order)), self.batch_size):
            x_ids, y_ids = (np.sort(order[start : start + self.batch_size]) for order in (x_order, y_order))
            covariance += _matched_covariance(x, x_ids, y, y_ids, coarse, match)
            blocks.append([len(x_ids), len(y_ids)])
        return polar_factor(covariance), blocks

    def _refine(self, x: Side, y: Side, weights: torch.Tensor) -> tuple[torch.Tensor, int]:
        """Alternate matching a batch and solving for the map; and the number of steps run."""
        x_random, y_random = (stream(self.seed, "fit", name, "refinement") for name in ("x", "y"))
        match = self._matcher(y, screen=True)
        same_batch_each_step = max(len(x.rows), len(y.rows)) <= self.batch_size
        for step in range(self.iterations):
            x_ids, y_ids = self._draw(x, x_random), self._draw(y, y_random)
            previous, weights = weights, polar_factor(_matched_covariance(x, x_ids, y, y_ids, weights, match))
            if same_batch_each_step and torch.equal(weights, previous):
                return weights, step + 1  # a fixed point: the remaining steps would change nothing
        return weights, int(self.iterations)


def _matched_covariance(
    x: Side, x_ids: Indices, y: Side, y_ids: Indices, weights: torch.Tensor, match: Match
) -> torch.Tensor:
    """The sum of x' y over the one-to-one pairs of these rows that have the largest total of x W y'."""
    x_batch, y_batch = _take(x.rows, x_ids), _take(y.rows, y_ids)
    rows, columns = match(inner_products(x_batch, weights.T.contiguous()), y_batch, y_ids)
    return _cross_covariance(x_batch, rows, y_batch, columns)


def _take(rows: torch.Tensor, indices: Indices) -> torch.Tensor:
    if rows.is_cpu:  # NumPy asks for huge pages, which makes a fresh batch three times faster to fill
        return torch.from_numpy(rows.numpy()[indices])
    return rows[torch.from_numpy(indices).to(rows.device)]


def _cross_covariance(x: torch.Tensor, rows: Indices, y: torch.Tensor, columns: Indices) -> torch.Tensor:
    """x[rows]' y[columns], in pieces that stay in a processor's cache."""
    piece = 512 if x.is_cpu else len(rows)
    total = x.new_zeros(x.shape[1], y.shape[1])
    for start in range(0, len(rows), piece):
        total += inner_products(_take(x, rows[start : start + piece]).T, _take(y, columns[start : start + piece]).T)
    return total
