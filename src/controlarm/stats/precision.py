"""What a design of seeds and masks can resolve, in simulated studies. It reads no result of a targeted arm."""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from controlarm.errors import UserError
from controlarm.progress import progress
from controlarm.provenance.streams import stream
from controlarm.settings import Settings
from controlarm.stats.arrays import Doubles
from controlarm.stats.bad_fits import BadFits
from controlarm.stats.paired import ALPHA, PairedTest
from controlarm.stats.placebo import least_p, placebo_p

RUNS = 1_000
MOST_SEEDS, MOST_MASKS, MOST_CONTROLS = 500, 1_000, 25_000
POWER = 0.9
HOLM_ALPHA = ALPHA / 2  # what one of two hypotheses must reach if the other is true
SEEDS_TRIED = 1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 25, 30, 40, 50, 60, 80, 100, 130, 160, 200
MASKS_TRIED = 3, 4, 5, 6, 8, 10, 12, 15, 20, 39


class Assumption(Settings):
    """How FOSCTTM varies between fits. The defaults give an SD of 0.030; the paper's five seeds have 0.028."""

    fit_sd: float = Field(default=0.003, ge=0, le=1, description="SD between fits that align")
    bad_fit_rate: float = Field(default=0.1, ge=0, le=1, description="Share of fits that align badly")
    bad_fit_low: float = Field(default=0.04, ge=0, le=1, description="Least that a bad fit adds")
    bad_fit_high: float = Field(default=0.15, ge=0, le=1, description="Most that a bad fit adds")
    mask_sd: float = Field(default=0.003, ge=0, le=1, description="SD between control masks")

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.bad_fit_low > self.bad_fit_high:
            raise ValueError("bad_fit_low must not exceed bad_fit_high")
        return self


@dataclass(frozen=True)
class Design:
    """Each seed is fitted with `masks` control masks: the same ones, or with `fresh_masks` its own."""

    seeds: int
    masks: int
    fresh_masks: bool = False

    def __str__(self) -> str:
        masks = f"{self.masks} {'fresh ' * self.fresh_masks}mask{'s' * (self.masks > 1)}"
        return f"{self.seeds} seed{'s' * (self.seeds > 1)} x {masks}"


def measured_assumption(controls: Doubles, margin: float) -> Assumption:
    """The assumption that describes these fits of one random control, by [seed, mask].

    A fit more than `margin` above the median is bad. What a seed does to all its masks alike is left out, as it
    cancels in a contrast.
    """
    excess = controls - np.median(controls)
    is_bad = excess > margin
    good, bad = np.ma.masked_where(is_bad, excess), excess[is_bad]
    by_seed = good - good.mean(axis=1, keepdims=True)
    by_mask = by_seed.mean(axis=0, keepdims=True)
    freedom = good.count() - good.mean(axis=1).count() - by_mask.count() + 1
    fit_variance = float(np.square(by_seed - by_mask).sum() / max(freedom, 1))
    between_masks = float(by_mask.var(ddof=1)) if by_mask.count() > 1 else 0.0
    mask_variance = between_masks - fit_variance * by_mask.count() / good.count()
    # The uniform distribution with the bad fits' mean and variance, as far as it stays above zero.
    centre = float(bad.mean() - good.mean()) if bad.size else 0.0
    reach = min(math.sqrt(3) * float(bad.std()), centre) if bad.size else 0.0
    found = {
        "fit_sd": math.sqrt(fit_variance),
        "bad_fit_rate": float(is_bad.mean()),
        "bad_fit_low": centre - reach,
        "bad_fit_high": min(centre + reach, 1),
        "mask_sd": math.sqrt(max(mask_variance, 0)),
    }
    return Assumption(**{name: float(f"{value:.3g}") for name, value in found.items()})


def cautious_assumption(measured: Assumption, fits: int) -> Assumption:
    """With as many bad fits as so few `fits` cannot exclude. A few mild ones do not show that none is worse."""
    bad, default = round(measured.bad_fit_rate * fits), Assumption()
    worse = {
        "bad_fit_rate": round(BadFits(bad, fits).high, 3),
        "bad_fit_low": measured.bad_fit_low if bad else default.bad_fit_low,
        "bad_fit_high": max(measured.bad_fit_high, default.bad_fit_high),
    }
    return Assumption(**measured.model_dump() | worse)


def simulate_scores(
    generator: np.random.Generator, design: Design, assumption: Assumption, runs: int, placebo: bool = False
) -> Doubles:
    """Studies with no effect, by [run, seed, arm]: the targeted arm, then each control mask.

    The targeted arm scores as the average mask does, or with `placebo` as one more random mask.
    """
    shape = runs, design.seeds, design.masks + 1
    scores = generator.normal(0.01, assumption.fit_sd, shape)
    bad = generator.random(shape) < assumption.bad_fit_rate
    scores[bad] += generator.uniform(assumption.bad_fit_low, assumption.bad_fit_high, bad.sum())
    distinct = runs, design.seeds if design.fresh_masks else 1, design.masks
    scores[..., 1:] += generator.normal(0, assumption.mask_sd, distinct)
    scores[..., :1] += generator.normal(0, assumption.mask_sd * placebo, (runs, 1, 1))
    return scores


def require_simulable(design: Design, margin: float) -> None:
    if not (1 <= design.seeds <= MOST_SEEDS and 1 <= design.masks <= MOST_MASKS and 0 < margin < 1):
        raise UserError(f"give 1 to {MOST_SEEDS} seeds, 1 to {MOST_MASKS:,} masks and a margin between 0 and 1")
    if design.seeds * design.masks > MOST_CONTROLS:
        raise UserError(
            f"{design} is more than the {MOST_CONTROLS:,} fits of a control that can be simulated; give fewer"
        )


def assess_precision(
    design: Design, margin: float, assumption: Assumption, runs: int = RUNS, seed: int = 0
) -> dict[str, Any]:
    """Run the tests on simulated studies. Widths are None where the design gives no finite interval.

    The interval moves with the effect, so studies whose true effect is the margin also answer for no effect.
    """
    require_simulable(design, margin)
    generator = stream(seed, "precision")
    outcomes = np.empty((runs, 3))
    with progress(f"Simulating {design}", runs) as advance:
        for outcome in outcomes:
            (scores,) = simulate_scores(generator, design, assumption, 1)
            test = PairedTest(scores[:, 0] + margin, scores[:, 1:], design.fresh_masks)
            effect = test.effect()
            ruled_out = test.estimate < 2 * margin and test.p_value(2 * margin) <= HOLM_ALPHA
            outcome[:] = effect.high - effect.low, effect.p_placebo if effect.estimate > 0 else 1, ruled_out
            advance(1)
    width, p_placebo, ruled = outcomes.T

    def figure(value: Any) -> float | None:
        return round(float(value), 5) if math.isfinite(value) else None

    return {
        **asdict(design),
        "margin": margin,
        "assumption": assumption.model_dump(),
        "runs": runs,
        "expected_width": figure(width.mean()),
        "width_90th_percentile": figure(np.quantile(width, 0.9, method="higher")),
        "power": figure((p_placebo <= ALPHA).mean()),
        "power_after_holm": figure((p_placebo <= HOLM_ALPHA).mean()),
        "margin_ruled_out_if_no_effect": figure(ruled.mean() if design.masks > 1 or design.fresh_masks else 0),
    }


def cheapest_design(
    margin: float, assumption: Assumption, fits: Callable[[Design], int], runs: int = RUNS
) -> dict[str, Any] | None:
    """The assessment of the design with the fewest `fits` that detects a true margin with POWER after Holm."""
    designs = [Design(seeds, masks) for seeds in SEEDS_TRIED for masks in MASKS_TRIED]
    for design in sorted(designs + [Design(seeds, 1, True) for seeds in SEEDS_TRIED], key=fits):
        if least_p(design.seeds, design.masks, design.fresh_masks) > HOLM_ALPHA:
            continue
        # The test among masks is half of the whole test, and takes all runs at once: most designs fail it cheaply.
        scores = simulate_scores(stream(0, "screening"), design, assumption, runs)
        scores[..., 0] += margin
        if (placebo_p(scores, design.fresh_masks) <= HOLM_ALPHA).mean() >= POWER:
            found = assess_precision(design, margin, assumption, runs)
            if found["power_after_holm"] >= POWER:
                return found
    return None
