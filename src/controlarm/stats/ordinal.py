"""The cumulative-logit model with crossed random intercepts, fitted by the Laplace approximation.

logit P(Y <= j) = threshold_j - x'coefficients - the sum of the observation's random intercepts
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import minimize
from scipy.special import expit, logit

from controlarm.errors import UserError
from controlarm.stats.arrays import Doubles, finite_floats

MOST_LEVELS = 2_000
NEWTON_STEPS = 100
CURVATURE_STEP = 1e-3
# In logits for each standard deviation of a predictor. Beyond it the likelihood is flat: the data are separated.
LARGEST_ERROR = 50.0


class NotEstimableError(UserError):
    """The data give the model no finite maximum."""


@dataclass(frozen=True)
class OrdinalFit:
    """`thresholds` lie between the `categories` that occur. `deviations` has one standard deviation a factor."""

    categories: Doubles
    thresholds: Doubles
    threshold_errors: Doubles
    coefficients: Doubles
    coefficient_errors: Doubles
    deviations: Doubles
    log_likelihood: float


def fit_ordinal(ratings: Any, predictors: Any, factors: Sequence[Any] = ()) -> OrdinalFit:
    """Fit `ratings[n]` on `predictors[n, p]`, with a random intercept for each label of each of `factors`, all [n]."""
    categories, category_of = np.unique(finite_floats(ratings, "ratings"), return_inverse=True)
    design = finite_floats(predictors, "predictors")
    levels = [np.unique(np.asarray(factor), return_inverse=True)[1] for factor in factors]
    if design.ndim != 2 or any(part.shape != design.shape[:1] for part in (category_of, *levels)):
        raise UserError("give ratings as [n], predictors as [n, p], and each factor as [n]")
    if len(categories) < 2:
        raise NotEstimableError("the ratings do not vary")
    if np.linalg.matrix_rank(np.column_stack([np.ones(len(design)), design])) <= design.shape[1]:
        raise NotEstimableError("a predictor is constant, or follows from the others")
    scale, cuts = design.std(axis=0), len(categories) - 1
    objective = _Laplace(category_of, design / scale, levels)
    marginal = logit(np.cumsum(np.bincount(category_of))[:-1] / len(design))
    start = np.concatenate([marginal, np.zeros(len(scale)), np.ones(len(levels))])

    def ordered(free: Doubles) -> Doubles:
        """The search runs over the logarithms of the gaps between thresholds, which keeps them in order."""
        return np.concatenate([np.cumsum([free[0], *np.exp(free[1:cuts].clip(max=10))]), free[cuts:]])

    start[1:cuts] = np.log(np.diff(marginal))
    search = minimize(lambda free: objective(ordered(free)), start, method="BFGS", jac="3-point")
    best, fixed = ordered(search.x), cuts + len(scale)
    # A standard deviation at zero is on the boundary, where it has no error of its own.
    inside = np.flatnonzero(np.r_[np.ones(fixed), np.abs(best[fixed:])] > 10 * CURVATURE_STEP)
    strengths, directions = np.linalg.eigh(_curvature(objective, best, inside))
    errors = np.sqrt(directions[:fixed] ** 2 @ (1 / strengths.clip(min=1e-12)))
    if errors.max() > LARGEST_ERROR or np.abs(search.jac).max() > 1e-2:
        raise NotEstimableError("the predictors separate the ratings, so an estimate is infinite")
    return OrdinalFit(
        categories,
        best[:cuts],
        errors[:cuts],
        best[cuts:fixed] / scale,
        errors[cuts:] / scale,
        np.abs(best[fixed:]),
        -objective(best),
    )


class _Laplace:
    """Minus the log-likelihood of [thresholds, coefficients, deviations]. Each call starts from the last mode."""

    def __init__(self, category_of: NDArray[np.intp], design: Doubles, levels: Sequence[NDArray[np.intp]]) -> None:
        sizes = [int(level.max()) + 1 for level in levels]
        if sum(sizes) > MOST_LEVELS:
            raise UserError(f"the factors have {sum(sizes):,} levels and the limit is {MOST_LEVELS:,}; use a sample")
        self.category_of, self.design, self.mode = category_of, design, np.zeros(sum(sizes))
        # The levels of the largest factor come first. They never meet, so their block of the curvature is diagonal.
        self.largest, first = max(sizes, default=0), np.zeros(len(sizes), np.intp)
        order = np.argsort(sizes)[::-1]
        first[order] = np.cumsum([0, *np.take(sizes, order)])[:-1]
        self.effects = np.array(levels, dtype=np.intp).reshape(len(levels), len(design)) + first[:, None]
        self.main, self.others = order[:1], order[1:]
        columns = self.effects[self.others] - self.largest
        self.cells = (self.effects[:, None] * (len(self.mode) - self.largest) + columns).ravel()

    def __call__(self, parameters: Doubles) -> float:
        cuts, size = int(self.category_of.max()), len(self.mode)
        thresholds, coefficients, deviations = np.split(parameters, [cuts, cuts + self.design.shape[1]])
        edges, fixed = np.concatenate([[-np.inf], thresholds, [np.inf]]), self.design @ coefficients
        lower, upper = edges[self.category_of] - fixed, edges[self.category_of + 1] - fixed

        def penalised(mode: Doubles) -> tuple[float, Doubles, Doubles]:
            shift = deviations @ mode[self.effects]
            below, above = expit(lower - shift), expit(shift - upper)
            # F(upper) - F(lower) as a product, which loses no digits in either tail
            chance = expit(upper - shift) * expit(shift - lower) * -np.expm1(lower - upper)
            return float(mode @ mode / 2 - np.log(chance.clip(min=1e-300)).sum()), below, above

        mode = self.mode
        loss, below, above = penalised(mode)
        if not size:
            return loss
        for _ in range(NEWTON_STEPS):
            slope = mode + np.bincount(self.effects.ravel(), np.outer(deviations, above - below).ravel(), size)
            step, log_root = self._newton(slope, deviations, below * (1 - below) + above * (1 - above))
            if np.abs(step).max() < 1e-11:
                break
            while (trial := penalised(mode - step))[0] > loss + 1e-9:
                step /= 2
            mode, (loss, below, above) = mode - step, trial
        self.mode = mode
        return loss + log_root

    def _newton(self, slope: Doubles, deviations: Doubles, weights: Doubles) -> tuple[Doubles, float]:
        """The step, and half the log-determinant of the curvature, by the Schur complement of its diagonal block."""
        size, rest = len(slope), len(slope) - self.largest
        diagonal = 1 + deviations[self.main] ** 2 * np.bincount(self.effects[self.main[0]], weights)
        step, log_root = slope[: self.largest] / diagonal, np.log(diagonal).sum() / 2
        if not rest:
            return step, float(log_root)
        terms = np.outer(np.outer(deviations, deviations[self.others]), weights)
        cross, corner = np.vsplit(
            np.bincount(self.cells, terms.ravel(), size * rest).reshape(size, rest), [self.largest]
        )
        scaled = cross / diagonal[:, None]
        factor = cho_factor(np.eye(rest) + corner - cross.T @ scaled)
        others = cho_solve(factor, slope[self.largest :] - step @ cross)
        return np.concatenate([step - scaled @ others, others]), float(log_root + np.log(np.diag(factor[0])).sum())


def _curvature(function: Callable[[Doubles], float], point: Doubles, axes: NDArray[np.intp]) -> Doubles:
    steps = CURVATURE_STEP * np.eye(len(point))[axes]
    curvature = np.empty((len(axes), len(axes)))
    for row, column in zip(*np.tril_indices(len(axes)), strict=True):
        along, across = steps[row] + steps[column], steps[row] - steps[column]
        change = function(point + along) + function(point - along) - function(point + across) - function(point - across)
        curvature[row, column] = curvature[column, row] = change / (2 * CURVATURE_STEP) ** 2
    return curvature
