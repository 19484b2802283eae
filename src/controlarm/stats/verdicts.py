"""From the scores of a targeted arm and its random controls to two verdicts and one sentence.

The direction verdict says whether the removal differs from a random one. The margin verdict says whether the loss
is larger than the margin, which is the smallest loss that matters.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from controlarm.errors import UserError
from controlarm.stats.arrays import Doubles
from controlarm.stats.bad_fits import BadFits, unseen_rate
from controlarm.stats.multiplicity import holm
from controlarm.stats.paired import ALPHA, Effect, PairedTest, score_table
from controlarm.stats.placebo import least_p

WORSE, BETTER, NOT_DETECTED = "worse", "better", "not detected"
EXCEEDED, RULED_OUT, UNRESOLVED = "exceeded", "ruled out", "unresolved"
RULED_OUT_FOR_TYPICAL_FITS = "ruled out for typical fits"
DID_NOT_WORK = "method did not work"


@dataclass(frozen=True)
class Scale:
    """What scores mean. Without a `margin` there is no margin verdict.

    `chance` is the score of a method that has learnt nothing. A score that beats it by no more than `near_chance`, or
    than the margin, counts as chance too.
    """

    margin: float | None = None
    chance: float | None = None
    higher_is_better: bool = False
    near_chance: float = 0.0

    def __post_init__(self) -> None:
        if self.margin is not None and not 0 < self.margin < math.inf:
            raise UserError(f"the margin is the smallest loss that matters, so it must be above 0, not {self.margin}")
        if self.chance is not None and not math.isfinite(self.chance):
            raise UserError(f"chance is the score of a method that has learnt nothing, and cannot be {self.chance}")

    def loss(self, scores: Any) -> Doubles:
        """The scores, turned so that higher is worse."""
        return np.asarray(scores, np.float64) * (-1 if self.higher_is_better else 1)

    def at_chance(self, scores: Any) -> Any:
        limit = math.inf if self.chance is None else self.loss(self.chance) - max(self.near_chance, self.margin or 0)
        return self.loss(scores) >= limit

    def bad_fits(self, scores: Doubles) -> BadFits:
        """A fit is bad if it is at chance, or worse than the median of its arm by more than the margin."""
        losses = self.loss(scores)
        bad = self.at_chance(scores) | (losses > np.median(losses) + (self.margin or math.inf))
        return BadFits(int(bad.sum()), bad.size)


@dataclass(frozen=True)
class Arms:
    """Scores by [seed] and by [seed, mask], as `paired_effect` takes them."""

    targeted: Any
    controls: Any
    fresh_masks: bool = False


@dataclass(frozen=True)
class Verdict:
    """`effect` is a loss on every scale: positive means that the removal hurt more than a random one.

    `mask_scores` has the mean score of each single control mask. `decidable` is false where the design is too small
    for any result to be significant.
    """

    scale: Scale
    effect: Effect
    targeted_score: float
    mask_scores: tuple[float, ...]
    bad_targeted: BadFits
    bad_controls: BadFits
    decidable: bool
    p_placebo_holm: float
    p_rank_holm: float
    p_margin_holm: float | None
    direction: str
    margin: str | None

    @property
    def control_score(self) -> float:
        return float(np.mean(self.mask_scores))

    def sentence(self, removal: str = "Removing the leaked rows") -> str:
        """Both verdicts in plain words, and the assumption of a direction that ranks alone do not bear out."""
        if self.direction == DID_NOT_WORK:
            return (
                f"The method did not work: after a random removal it scores {self.control_score:.3g}, where chance is "
                f"{self.scale.chance:.3g}, so it had nothing to lose."
            )
        size = f"{abs(self.effect.estimate):.3g}"
        if self.direction != NOT_DETECTED and self.effect.low <= 0 <= self.effect.high:
            # Unlike any random mask, yet so unsteady that the mean is in doubt.
            opening = (
                f"{removal} did {size} {self.direction} than removing as much at random in these fits, which chance "
                "does not explain, but the interval of the average difference includes zero"
            )
        elif self.direction == WORSE:
            opening = f"{removal} cost {size} more than removing as much at random"
        elif self.direction == BETTER:
            opening = f"{removal} did {size} better than removing as much at random"
        elif self.decidable:
            opening = f"{removal} could not be told from removing as much at random"
        else:
            opening = f"{removal} cannot be told from removing as much at random with so few masks and seeds"
        return f"{opening}{self._margin_clause()}.{self._assumption()}"

    def _assumption(self) -> str:
        if self.direction == NOT_DETECTED or self.p_rank_holm <= ALPHA:
            return ""
        assumes = " This assumes that random removals shift the score roughly normally"
        if self.effect.p_rank == 1:
            return f"{assumes}."
        adjusted = ", adjusted" * (self.p_rank_holm != self.effect.p_rank)
        ranked = f"p = {self.p_rank_holm:.2g}{adjusted}"
        return f"{assumes}; without that, {len(self.mask_scores)} of them give only {ranked}."

    def _margin_clause(self) -> str:
        if self.margin is None:
            return ""
        margin, fits = f"{self.scale.margin:g}", self.bad_targeted.fits
        scope = " with the one seed that was tried" if fits == 1 else ""
        if self.margin == EXCEEDED:
            return f", and the loss is larger than the margin of {margin}{scope}"
        if self.margin == UNRESOLVED and self.direction == BETTER:
            return f"; the margin's own test does not rule out a loss of {margin}"
        if self.margin == UNRESOLVED:
            return f"; whether the loss reaches the margin of {margin} is still open"
        ruled_out = f", {'but' if self.direction == WORSE else 'and'} a loss of {margin} is ruled out"
        if self.margin == RULED_OUT or scope:
            return ruled_out + scope
        rate = math.ceil(100 * unseen_rate(fits))
        return f"{ruled_out} for typical fits ({fits} fits can miss a failure that strikes up to {rate}% of the time)"


def judge(family: Sequence[Arms | None], scale: Scale) -> list[Verdict | None]:
    """Judge hypotheses together, with Holm's correction of each of the two verdicts.

    None stands for one that could not be tested. It still counts, so that its loss cannot help the others.
    """
    tests = [_test(arms, scale) if arms else None for arms in family]
    effects = [test.effect() if test else None for test in tests]
    p_placebo = holm([effect.p_placebo if effect else 1 for effect in effects]).tolist()
    p_rank = holm([effect.p_rank if effect else 1 for effect in effects]).tolist()
    p_margin = holm([test.p_value(scale.margin) if test and scale.margin else 1 for test in tests]).tolist()
    return [
        _verdict(test, effect, scale, placebo, rank, margin, len(family)) if test and effect else None
        for test, effect, placebo, rank, margin in zip(tests, effects, p_placebo, p_rank, p_margin, strict=True)
    ]


def judge_alone(arms: Arms, scale: Scale) -> Verdict:
    """The verdict of a single hypothesis, which needs no correction."""
    (verdict,) = judge([arms], scale)
    assert verdict
    return verdict


def direction_of(estimate: float, p_value: float) -> str:
    return NOT_DETECTED if p_value > ALPHA else WORSE if estimate > 0 else BETTER


def _test(arms: Arms, scale: Scale) -> PairedTest:
    losses = scale.loss(score_table(arms.targeted, arms.controls))
    return PairedTest(losses[:, 0], losses[:, 1:], arms.fresh_masks)


def _verdict(
    test: PairedTest, effect: Effect, scale: Scale, p_placebo: float, p_rank: float, p_margin: float, family: int
) -> Verdict:
    scores = scale.loss(test.scores)  # turned back
    targeted, controls = scores[:, 0], scores[:, 1:]
    if scale.at_chance(controls.mean()):
        direction = margin = DID_NOT_WORK
    else:
        direction = direction_of(effect.estimate, p_placebo)
        margin = _margin_verdict(test, effect, scale, direction, p_margin)
    return Verdict(
        scale=scale,
        effect=effect,
        targeted_score=float(targeted.mean()),
        mask_scores=tuple((controls.ravel() if test.fresh_masks else controls.mean(axis=0)).tolist()),
        bad_targeted=scale.bad_fits(targeted),
        bad_controls=scale.bad_fits(controls),
        decidable=least_p(test.seeds, test.masks, test.fresh_masks) * family <= ALPHA or p_placebo <= ALPHA,
        p_placebo_holm=p_placebo,
        p_rank_holm=p_rank,
        p_margin_holm=p_margin if scale.margin else None,
        direction=direction,
        margin=margin if scale.margin else None,
    )


def _margin_verdict(test: PairedTest, effect: Effect, scale: Scale, direction: str, p_margin: float) -> str:
    # One fixed mask says nothing about the mean of all masks.
    if not scale.margin or p_margin > ALPHA or (test.masks == 1 and not test.fresh_masks):
        return UNRESOLVED
    if effect.estimate > scale.margin:
        return EXCEEDED if direction == WORSE else UNRESOLVED
    if scale.chance is None:  # nothing says how bad a failure can be
        return RULED_OUT_FOR_TYPICAL_FITS
    failure = max(float(scale.loss(scale.chance) - test.scores[:, 0].mean()), 0)
    return RULED_OUT if effect.high + unseen_rate(test.seeds) * failure < scale.margin else RULED_OUT_FOR_TYPICAL_FITS
