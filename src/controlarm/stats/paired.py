"""The default interval and test for a targeted arm against its random controls. docs/analysis.md gives the reasons."""

import math
from bisect import bisect_left
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from controlarm.errors import UserError
from controlarm.provenance.streams import stream
from controlarm.stats.arrays import Doubles, finite_floats
from controlarm.stats.placebo import NORMAL_SHIFTS, is_exact, placebo_p, rank_p, rank_reach

ALPHA = 0.05
RELABELLINGS = 20_000
TRIM = 0.2
CHANCE_FACTOR = 3  # about the 95% point of F for 3 masks and 20 seeds
P_VALUE_STEPS = 10**9
PLACEBO_FIELDS = "p_placebo", "p_rank", "assumes"  # of an Effect, which are reported together

PROCEDURE = (
    "Mean within-seed difference between the targeted arm and its controls, with a two-sided 95% interval. On each "
    "side, the seed part is the wider of the paired t interval and the inverted within-seed permutation test "
    f"({RELABELLINGS:,} fixed relabellings, or all where there are fewer). The mask part is the between-mask standard "
    "error times Student's t with masks - 1 degrees of freedom. The two add in quadrature. With one seed, the interval "
    "inverts the rank test among masks. The direction verdict rests on the placebo test, which asks whether one more "
    "random mask would differ as much: by rank among the masks with one seed or 39 masks or more, and otherwise by "
    "both a normal prediction interval for one mask and the permutation test, and from 19 masks by rank too. "
    "The margin verdict rests on the smallest level at which the interval leaves out the margin, and allows for "
    "failures that the fits did not show."
)
ASSUMPTIONS = (
    "Fit seeds are independent, and control masks are independent draws from the sampler.",
    "Apart from the effect and the masks' own shifts, the fits of one seed are exchangeable.",
    "Mask shifts are roughly normal, except in the rank test. With one mask, the interval holds for that mask only.",
    "The encoders, the queries and the gallery are fixed.",
)


@dataclass(frozen=True)
class Effect:
    """Targeted minus control, with an interval that leaves out zero exactly when `p_value <= ALPHA`.

    `p_value` asks whether the targeted mask differs from the *mean* of random masks, as any single mask does a little.
    `p_placebo` asks whether one more random mask would differ this much, and is the one to judge a removal by.
    With few masks it `assumes` how they shift the score. `p_rank` is what their ranks give without that assumption,
    and is 1 for fresh masks, which cannot be ranked.

    The bounds are infinite where there are too few fits for any outcome to be significant. `seed_part` and
    `mask_part` are the two intervals that add in quadrature; the latter is None where masks have no part of their own.
    """

    estimate: float
    low: float
    high: float
    p_value: float
    p_placebo: float
    seed_part: tuple[float, float]
    mask_part: tuple[float, float] | None
    p_rank: float
    assumes: str | None


def paired_effect(targeted: Any, controls: Any, *, fresh_masks: bool = False) -> Effect:
    """The mean over seeds of `targeted[seed] - mean(controls[seed, :])`, with its interval and tests.

    A column of `controls` is one mask, fitted with every seed. With `fresh_masks`, every entry has a mask of its own.
    """
    return PairedTest(targeted, controls, fresh_masks).effect()


class PairedTest:
    """The intervals at every level, from which follows the test of any value of the effect."""

    def __init__(self, targeted: Any, controls: Any, fresh_masks: bool = False) -> None:
        self.scores = score_table(targeted, controls)
        self.differences = differences = self.scores[:, :1] - self.scores[:, 1:]
        self.seeds, self.masks = differences.shape
        self.fresh_masks = fresh_masks and self.seeds > 1
        self.estimate = float(differences.mean())
        self.has_mask_part = min(differences.shape) > 1 and not fresh_masks
        self.mask_error = math.sqrt(_mask_variance(differences) / self.masks) if self.has_mask_part else 0.0
        if self.seeds > 1:
            self.seed_error = float(differences.mean(axis=1).std(ddof=1)) / math.sqrt(self.seeds)
            self.shifts, self.unmoved = _tipping_shifts(differences)

    def effect(self) -> Effect:
        centre, mask_reach = self.estimate, self._mask_reach(ALPHA)
        return Effect(
            estimate=centre,
            low=centre - self._reach(-1, ALPHA),
            high=centre + self._reach(1, ALPHA),
            p_value=self.p_value(0),
            p_placebo=self._p_placebo(),
            seed_part=(centre - self._seed_reach(-1, ALPHA), centre + self._seed_reach(1, ALPHA)),
            mask_part=(centre - mask_reach, centre + mask_reach) if self.has_mask_part else None,
            p_rank=1.0 if self.fresh_masks else float(rank_p(self.scores.mean(axis=0))),
            assumes=None if is_exact(self.seeds, self.masks, self.fresh_masks) else NORMAL_SHIFTS,
        )

    def p_value(self, effect: float) -> float:
        """The smallest level at which the interval leaves out `effect`."""
        if self.seeds == 1:
            return float(rank_p(np.r_[self.scores[0, 0] - effect, self.scores[0, 1:]]))
        gap = self.estimate - effect

        def left_out(step: int) -> bool:
            return self._reach(-1 if gap > 0 else 1, step / P_VALUE_STEPS) < abs(gap)

        return bisect_left(range(P_VALUE_STEPS), True, lo=1, key=left_out) / P_VALUE_STEPS

    def _p_placebo(self) -> float:
        among_masks = float(placebo_p(self.scores, self.fresh_masks))
        if is_exact(self.seeds, self.masks, self.fresh_masks):
            return among_masks
        # A normal model can take a few bad fits for an effect. The permutation test cannot, so both must agree.
        beaten = np.count_nonzero(self.shifts * np.sign(self.estimate) <= 0)
        return min(max(among_masks, 2 * int(beaten + self.unmoved) / (len(self.shifts) + self.unmoved)), 1.0)

    def _reach(self, side: int, alpha: float) -> float:
        """How far the interval reaches below (side -1) or above (side 1) the estimate."""
        return math.hypot(self._seed_reach(side, alpha), self._mask_reach(alpha))

    def _seed_reach(self, side: int, alpha: float) -> float:
        if self.seeds == 1:  # the fit's noise and the masks' cannot be told apart, so the targeted fit may have both
            return rank_reach(-side * self.scores[0, 1:], alpha)
        rank = int(alpha / 2 * (len(self.shifts) + self.unmoved)) - self.unmoved
        if rank < 0:
            return math.inf
        permuted = self.estimate - self.shifts[rank] if side < 0 else self.shifts[-1 - rank] - self.estimate
        return max(float(permuted), _student(self.seeds, alpha) * self.seed_error)

    def _mask_reach(self, alpha: float) -> float:
        return _student(self.masks, alpha) * self.mask_error if self.mask_error else 0.0


def seed_interval(targeted: Any, controls: Any) -> tuple[float, float]:
    """The uncertainty from fit seeds alone: the seed part, once each mask's median shift is taken out.

    The test itself leaves those shifts in, which keeps its permutations exact.
    """
    scores = score_table(targeted, controls)
    differences = scores[:, :1] - scores[:, 1:]
    if len(scores) == 1:
        return -math.inf, math.inf
    shifts = np.median(differences - differences.mean(axis=1, keepdims=True), axis=0)
    return paired_effect(np.zeros(len(differences)), shifts - shifts.mean() - differences).seed_part


def score_table(targeted: Any, controls: Any) -> Doubles:
    """By [seed, arm]: the targeted arm, then each control mask."""
    by_seed, by_mask = finite_floats(targeted, "targeted"), finite_floats(controls, "controls")
    if by_seed.ndim != 1 or by_mask.ndim not in (1, 2) or len(by_mask) != len(by_seed) or not by_mask.size:
        raise UserError(
            f"targeted has shape {by_seed.shape} and controls {by_mask.shape}; "
            "give them as [seed] and [seed, mask], with at least one seed and one mask"
        )
    return np.column_stack([by_seed, by_mask])


def _student(count: int, alpha: float) -> float:
    return -float(stdtrit(count - 1, alpha / 2))


def _mask_variance(differences: Doubles) -> float:
    """The variance of the masks' own shifts: half the squared gap between two masks, less its sampling variance.

    Plain means would read a few badly aligned fits as a difference between masks, and lose much power. So the gaps
    are trimmed means, with Yuen's variance. Trimming is blind to a mask that makes bad fits more frequent, so the
    plain estimate stands in where it is larger even after CHANCE_FACTOR times its sampling variance is taken off.
    """
    seeds, masks = differences.shape
    first, second = np.nonzero(np.tri(masks, k=-1, dtype=bool))
    gaps = np.sort(differences[:, first] - differences[:, second], axis=0)

    def excess(cut: int, factor: int) -> float:
        kept = gaps[cut : seeds - cut]
        sampling = gaps.clip(kept[0], kept[-1]).var(axis=0) * seeds / (len(kept) * (len(kept) - 1))
        return float((kept.mean(axis=0) ** 2 - factor * sampling).mean()) / 2

    # Two masks have a single gap, which is near zero by chance too often for anything to be taken off it.
    return max(excess(int(TRIM * seeds), 1 if masks > 2 else 0), excess(0, CHANCE_FACTOR), 0.0)


def _tipping_shifts(differences: Doubles) -> tuple[Doubles, int]:
    """The permutation test, inverted for all effects at once.

    A relabelling calls one fit of each seed the targeted one. With an effect d taken off the targeted scores, it beats
    the true labels exactly when d exceeds the mean difference over the seeds that it moved. Returns those means in
    ascending order, and the number of relabellings that move nothing, which tie with the true labels at every d.
    """
    choices, moved = _relabellings(*differences.shape)
    # Sorted, so that the order in which seeds and masks were given cannot matter.
    ordered = np.sort(differences, axis=1)
    ordered = ordered[np.lexsort((*ordered.T, ordered.sum(axis=1)))]
    totals = np.zeros(len(moved))
    for options, choice in zip(np.column_stack([np.zeros(len(ordered)), ordered]), choices, strict=True):
        totals += options.take(choice)
    return np.sort(totals[moved > 0] / moved[moved > 0]), int((moved == 0).sum())


@lru_cache(maxsize=4)
def _relabellings(seeds: int, masks: int) -> tuple[NDArray[np.integer], NDArray[np.intp]]:
    """Choices by [seed, relabelling], where 0 keeps the true label, and how many seeds each relabelling moves."""
    small = np.min_scalar_type(masks + 1)
    if (masks + 1) ** seeds <= RELABELLINGS:
        choices = np.indices((masks + 1,) * seeds, dtype=small).reshape(seeds, -1)
    else:
        drawn = stream(0, "relabellings").integers(masks + 1, size=(seeds, RELABELLINGS // 2), dtype=small)
        mirrored = (masks + 1 - drawn[::-1]) % (masks + 1)  # so that negated scores give the negated interval
        choices = np.hstack([np.zeros((seeds, 1), small), drawn, mirrored])
    return choices, np.count_nonzero(choices, axis=0)
