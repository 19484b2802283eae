"""The multistart aligner, step by step. docs/multistart.md explains it."""

from dataclasses import dataclass, field
from numbers import Integral
from typing import Any, Self

import numpy as np
import torch

from controlarm.align.aligner import Aligner, Alignment
from controlarm.align.multistart.confidence import agreements
from controlarm.align.multistart.orthogonal import orthogonalised
from controlarm.align.multistart.plan import Plan
from controlarm.align.multistart.refine import refined
from controlarm.align.multistart.search import run_heat
from controlarm.align.multistart.starts import starting_maps
from controlarm.align.multistart.views import Components, Found, Sides, View, principal_axes
from controlarm.align.pairs import checked_pairs
from controlarm.align.polar import polar_factor
from controlarm.align.sides import Bank, Side, open_bank
from controlarm.arrays.products import full_precision, inner_products
from controlarm.arrays.rows import Indices, Rows, choose_device
from controlarm.errors import UserError
from controlarm.provenance.streams import stream

LEAST_ROWS = 2
ROWS_AT_ONCE = 4096
NEAR_TIE = 0.001  # of the objective, which is a mean cosine


@dataclass(eq=False)
class MultistartProcrustes(Aligner):
    """Learn an orthogonal map from x's space to y's from rows that are not paired, by searching among many starts.

    It maximises the mean score of softly matched rows. The map uses each side's first 256 principal components.
    """

    seed: int = 0
    device: str | torch.device = "auto"
    plan: Plan = field(default=Plan(), repr=False, kw_only=True)
    record: dict[str, Any] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        if not isinstance(self.seed, Integral) or int(self.seed) < 0:
            raise UserError(f"seed must be a whole number of at least 0, not {self.seed!r}.")
        choose_device(self.device)

    @property
    def confidence(self) -> float:
        """From 0 to 1: how well independent searches bear out the fitted map. It needs no pairs."""
        self.alignment  # noqa: B018, since it refuses an aligner that was not fitted
        return float(self.record["confidence"])

    def fit(self, x: Rows | Side, y: Rows | Side, pairs: Rows | None = None) -> Self:
        """Fit the map. `alignment` then holds it, and `record` the confidence and what the search found.

        `pairs` is an n x 2 array of rows of x and their known partners in y. They guide every step, and weigh more
        the more there are.
        """
        device = choose_device(self.device)
        x_bank, y_bank = open_bank(x, device, "x"), open_bank(y, device, "y")
        known = checked_pairs(pairs, x_bank.size, y_bank.size)
        with full_precision(device), torch.no_grad():
            x_axes, x_side = self._components(x_bank, known[:, 0], "x")
            y_axes, y_side = self._components(y_bank, known[:, 1], "y")
            sides, random = Sides(x_side, y_side), stream(self.seed, "multistart", "search")
            searches = self._search(sides, random)
            winner, view, objectives = self._judge(sides, self._finals(sides, searches, random))
            covariance = self._widen(sides, winner, view)
            weights = polar_factor(covariance[: len(x_axes), : len(y_axes)])
            self._alignment = Alignment(
                (x_axes.T @ weights @ y_axes).cpu().numpy(), x_bank.mean.copy(), y_bank.mean.copy()
            )
            agreed = agreements(sides, (winner, view), searches)
        self.record = {
            "x_rows": x_bank.size,
            "y_rows": y_bank.size,
            "confidence": round(max(0.0, float(agreed.median())), 4),
            "agreements": [round(value, 4) for value in agreed.tolist()],
            "finalists": [round(value, 4) for value in objectives.tolist()],
        } | ({"known_pairs": len(known)} if len(known) else {})
        return self

    def _components(self, bank: Bank, known: Indices, name: str) -> tuple[torch.Tensor, Components]:
        if bank.size < LEAST_ROWS:
            raise UserError(f"{name} has one row, which has no direction once it is centred; give more.")
        random = stream(self.seed, "multistart", name)
        sample = np.sort(random.choice(bank.size, min(bank.size, self.plan.sample), replace=False))
        axes = principal_axes(
            bank.take(sample),
            self.plan.widening[-1].view.width,
            random,
        )
        rows = axes.new_empty(bank.size, len(axes))
        for start in range(0, bank.size, ROWS_AT_ONCE):
            ids = np.arange(start, min(start + ROWS_AT_ONCE, bank.size))
            rows[start : start + ROWS_AT_ONCE] = inner_products(bank.take(ids), axes)
        return axes, Components(rows, known, random)

    def _search(self, sides: Sides, random: np.random.Generator) -> list[Found]:
        """Searches that share no start and no centre."""
        found = []
        for starts, heat in self.plan.searches:
            maps = starting_maps(*sides, starts, heat.view, random)
            found.append((run_heat(sides, maps, heat, self.plan.sample, random), heat.view))
        return found

    def _finals(self, sides: Sides, searches: list[Found], random: np.random.Generator) -> list[Found]:
        found = []
        for heat in self.plan.finals:
            maps = torch.cat([sides.carried(maps, view, heat.view) for maps, view in searches])
            found.append((run_heat(sides, maps, heat, self.plan.sample, random), heat.view))
        return found

    def _judge(self, sides: Sides, finals: list[Found]) -> tuple[torch.Tensor, View, torch.Tensor]:
        """The winner on the rows, its view, and the objectives of the finalists: each final's best map, and their mean.

        Finalists that nearly tie are blended, since their errors differ.
        """
        passes = self.plan.judging
        maps = torch.cat([sides.carried(maps[:1], view, passes[0].view) for maps, view in finals])
        maps = torch.cat([maps, maps.mean(0, keepdim=True)])
        covariances = refined(sides, maps, passes[0].view, passes, self.plan.sample)
        maps = orthogonalised(covariances)
        objectives = (maps * covariances).sum((1, 2))
        shares = torch.softmax(objectives / NEAR_TIE, 0)
        return (shares[:, None, None] * maps).sum(0, keepdim=True), passes[-1].view, objectives

    def _widen(self, sides: Sides, winner: torch.Tensor, view: View) -> torch.Tensor:
        """The cross-covariance of the matched rows at full width. The last pass uses every row."""
        *passes, last = self.plan.widening
        maps = orthogonalised(refined(sides, winner, view, passes, self.plan.sample))
        return refined(sides, maps, passes[-1].view, [last], max(len(side.rows) for side in sides))[0]
