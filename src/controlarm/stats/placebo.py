"""Would one more random mask differ from the controls as much as the targeted mask does?

Scores are [..., seed, arm], with the targeted arm first. Leading axes hold separate studies, as in a simulation.
"""

import math

import numpy as np
from scipy.special import stdtr

from controlarm.stats.arrays import Doubles

EXACT_FROM_MASKS = 39  # the fewest whose ranks can pass Holm's correction for two tests
RANKED_FROM_MASKS = 19  # the fewest whose ranks can reach 0.05
NORMAL_SHIFTS = "roughly normal mask shifts"
ROUNDING = 1e-12  # a difference this small beside the scores is a tie
OUTLYING = 4.5  # median absolute deviations, or three SDs of normal scores
SEEDS_AND_MASKS = -2, -1


def is_exact(seeds: int, masks: int, fresh_masks: bool = False) -> bool:
    """Whether the design is tested by rank, which assumes nothing about how scores are distributed."""
    return seeds == 1 or (masks >= EXACT_FROM_MASKS and not fresh_masks)


def least_p(seeds: int, masks: int, fresh_masks: bool = False) -> float:
    """The smallest `p_placebo` that a design can give, however large the effect."""
    if is_exact(seeds, masks, fresh_masks):
        return 1 / (masks + 1) if masks > 1 else 1.0
    return 1.0 if masks == 1 and not fresh_masks else 2 * (masks + 1.0) ** -seeds


def placebo_p(scores: Doubles, fresh_masks: bool = False) -> Doubles:
    """The two-sided p-value of the targeted mask among random ones."""
    seeds, masks = scores.shape[-2], scores.shape[-1] - 1
    means = scores.mean(axis=-2)
    if is_exact(seeds, masks, fresh_masks):
        return rank_p(means)
    gap = means[..., 0] - means[..., 1:].mean(axis=-1)
    gap = np.where(np.abs(gap) <= ROUNDING * np.abs(means).max(axis=-1), 0, gap)
    if fresh_masks:
        return _student_p(gap, _fresh_variance(scores), seeds - 1)
    if masks == 1:  # one mask cannot show how masks differ
        return np.ones_like(gap)
    predicted = _student_p(gap, means[..., 1:].var(axis=-1, ddof=1) * (1 + 1 / masks), masks - 1)
    # The normal model only places the targeted mask within its rank, so it errs by 1 / (masks + 1) at most.
    # Where ranks can decide, it places the outermost mask alone, and so cannot err at 0.05.
    ranked, step = rank_p(means), 1 / (masks + 1)
    is_placed = (ranked < 2 * step - ROUNDING) | (masks < RANKED_FROM_MASKS)
    return np.asarray(np.maximum(predicted, ranked - step * is_placed))


def rank_p(means: Doubles) -> Doubles:
    """The share of all masks, the targeted one included, that lie at least as far from the mean of all."""
    distance = np.abs(means - means.mean(axis=-1, keepdims=True))
    tie = ROUNDING * np.abs(means).max(axis=-1, keepdims=True)
    return np.asarray((distance >= distance[..., :1] - tie).mean(axis=-1))


def rank_reach(controls: Doubles, alpha: float) -> float:
    """How far above the controls' mean a score can lie while its `rank_p` exceeds `alpha`."""
    masks = len(controls)
    rank = int(alpha * (masks + 1))
    if rank < 1:
        return math.inf
    # A score draws the mean of all towards itself, and so away from the controls on the other side.
    above = controls - controls.mean()
    return float(np.sort(np.maximum(above, -above * (masks + 1) / (masks - 1)))[-rank])


def _fresh_variance(scores: Doubles) -> Doubles:
    """The variance of a placebo's estimate, where each control has a mask of its own.

    The targeted arm keeps one mask, whose shift does not average out over seeds. No control mask is fitted twice, so
    the variance of such shifts shows only as the controls' variance less the targeted arm's. That is a rough estimate,
    so it is raised by its standard error, up to the variance of the differences, which includes it.
    """
    seeds = scores.shape[-2]
    differences = scores[..., :1] - scores[..., 1:]
    targeted, controls = (arm - np.median(arm, SEEDS_AND_MASKS, keepdims=True) for arm in np.split(scores, [1], -1))
    # Bad fits would drown the shifts, so they are drawn in to the edge of the others.
    edge = OUTLYING * np.median(np.abs(controls), SEEDS_AND_MASKS, keepdims=True)
    edge[edge == 0] = np.inf
    squares = [
        np.square(arm - arm.mean(SEEDS_AND_MASKS, keepdims=True)).mean(axis=-1)
        for arm in (targeted.clip(-edge, edge), controls.clip(-edge, edge))
    ]
    excess = (squares[1] - squares[0]) * seeds / (seeds - 1)
    raised = excess.mean(axis=-1).clip(min=0) + excess.std(axis=-1, ddof=1) / math.sqrt(seeds)
    between_masks = np.minimum(raised, differences.var(SEEDS_AND_MASKS, ddof=1))
    return np.asarray(between_masks + differences.mean(axis=-1).var(axis=-1, ddof=1) / seeds)


def _student_p(gap: Doubles, variance: Doubles, freedom: int) -> Doubles:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(gap == 0, 1.0, 2 * stdtr(freedom, -np.abs(gap) / np.sqrt(variance)))
