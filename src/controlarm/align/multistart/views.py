"""Both sides in the coordinates that the search works in: principal components, rescaled in several ways."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.functional import normalize, pad

from controlarm.align.multistart.orthogonal import orthogonalised
from controlarm.arrays.products import inner_products
from controlarm.arrays.rows import Indices

LLOYD_STEPS = 4
FOCUS_WIDTH, FOCUS_ROWS, FOCUS_CLUSTERS, FOCUS_RUNS = 128, 10_000, 100, 6
POWER_STEPS, SPARE_AXES = 2, 32  # of the subspace iteration
LEAST_SPREAD = 0.01  # as a share of the largest: whitening must not blow up a direction that holds only rounding


class View(NamedTuple):
    """`width` coordinates, with rows of `unit` length, or else of that length on average.

    Each component is divided by its SD to the power `whitening`. `focus` then favours the directions along which rows
    form clusters, such as subjects, over those along which they only spread, such as the length of a text.
    """

    width: int
    whitening: float
    focus: float = 0
    unit: bool = True


Found = tuple[torch.Tensor, View]  # maps, best first, and the view that they are in


class Points(NamedTuple):
    """Rows, or centres that stand for them. The weights sum to one."""

    rows: torch.Tensor
    weights: torch.Tensor

    @property
    def variances(self) -> torch.Tensor:
        return self.weights @ self.rows.square()

    @property
    def scatter(self) -> torch.Tensor:
        return (self.rows.T * self.weights) @ self.rows


@dataclass(eq=False)
class Components:
    """One side's principal components, largest first, and which of its rows are in known pairs."""

    rows: torch.Tensor
    known: Indices
    random: np.random.Generator

    def __post_init__(self) -> None:
        spread = torch.linalg.vector_norm(self.rows, dim=0)
        self._spread = (spread / spread.max().clamp(min=1e-30)).clamp(min=LEAST_SPREAD)
        self._size = spread.max() / len(self.rows) ** 0.5
        self._lenses: dict[View, torch.Tensor] = {}
        white = self.seen(View(min(FOCUS_WIDTH, len(spread)), 1), self.draw(FOCUS_ROWS))
        shuffles = (on_device(self.random.permutation(len(white)), white) for _ in range(FOCUS_RUNS))
        between = torch.stack([quantise(white[order], FOCUS_CLUSTERS).scatter for order in shuffles]).sum(0)
        self._clustering = np.linalg.eigh(between.cpu().double().numpy())

    def draw(self, count: int) -> Indices:
        """So many distinct rows in random order, or all that there are."""
        return self.random.choice(len(self.rows), min(count, len(self.rows)), replace=False)

    def seen(self, view: View, ids: Indices) -> torch.Tensor:
        """These rows in a view."""
        lens = self._lens(view)
        white = self.rows[on_device(ids, lens), : len(lens)] / self._spread[: len(lens)]
        rows = white @ lens if view.focus else pad(white * lens.diagonal(), (0, view.width - len(lens)))
        return normalize(rows) if view.unit else rows / (self._size * lens.norm()).clamp(min=1e-12)

    def conversion(self, old: View, new: View) -> torch.Tensor:
        """The matrix that best predicts a row's `old` coordinates from its `new` ones."""
        source, target = self._lens(new), self._lens(old)
        shared = min(len(source), len(target))
        return source[:shared].T @ target[:shared] / source.square().sum(0).clamp(min=1e-12)[:, None]

    def _lens(self, view: View) -> torch.Tensor:
        """From whitened components to a view. Its columns are orthogonal; they are zero where a side is too narrow."""
        if view not in self._lenses:
            scales = self._spread ** (1 - view.whitening)
            lens = scales[: view.width].diag()
            if view.focus:
                values, vectors = self._clustering
                focus = (vectors * (values.clip(0) / max(values[-1], 1e-30)) ** view.focus) @ vectors.T
                left, sizes, _ = np.linalg.svd(focus * scales[: len(focus)].cpu().numpy())
                lens = on_device((left * sizes)[:, : view.width].astype(np.float32), scales)
            self._lenses[view] = pad(lens, (0, view.width - lens.shape[1]))
        return self._lenses[view]


class Sides(NamedTuple):
    x: Components
    y: Components

    def carried(self, maps: torch.Tensor, old: View, new: View) -> torch.Tensor:
        """Maps that give about the same scores in another view. The next matching fills in what that view adds."""
        return orthogonalised(self.x.conversion(old, new) @ maps @ self.y.conversion(old, new).T)

    def known_covariance(self, view: View, half_weight: float) -> torch.Tensor:
        """What the known pairs add to a cross-covariance. `half_weight` of them weigh half the matched rows."""
        x, y = (side.seen(view, side.known) for side in self)
        return x.T @ y / (len(x) + half_weight)


def principal_axes(rows: torch.Tensor, count: int, random: np.random.Generator) -> torch.Tensor:
    """The leading axes of centred rows, one a row, by subspace iteration (Halko, Martinsson and Tropp 2011)."""
    width = rows.shape[1]
    basis = torch.eye(min(width, count + SPARE_AXES), width, device=rows.device)
    if len(basis) < width:
        basis = on_device(random.standard_normal(tuple(basis.shape), np.float32), rows)
        for _ in range(POWER_STEPS):
            basis = torch.linalg.qr(inner_products(basis, rows).mm(rows).T).Q.T.contiguous()
    reduced = inner_products(basis, rows)
    ascending = torch.linalg.eigh(inner_products(reduced, reduced).double()).eigenvectors
    axes: torch.Tensor = ascending.T.flip(0)[:count].float() @ basis
    return axes


def quantise(rows: torch.Tensor, count: int) -> Points:
    """At most `count` weighted centres for rows that are in random order. A few steps of k-means are enough."""
    if len(rows) <= count:
        return evenly(rows)
    centres, columns = rows[:count], rows.T.contiguous()
    for _ in range(LLOYD_STEPS):
        members = inner_products(centres, rows).sub_(centres.square().sum(1, keepdim=True) / 2)
        members.eq_(members.amax(0))  # then summed by a product: scattered sums do not repeat on a GPU
        sizes = members.div_(members.sum(0)).sum(1) + 1e-6
        centres = inner_products(members, columns) / sizes[:, None]
    return Points(centres, sizes / sizes.sum())


def evenly(rows: torch.Tensor) -> Points:
    return Points(rows, rows.new_full((len(rows),), 1 / len(rows)))


def on_device(values: NDArray[Any], beside: torch.Tensor) -> torch.Tensor:
    return torch.from_numpy(values).to(beside.device, non_blocking=True)
