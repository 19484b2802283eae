"""What a budget of seeds and masks can resolve, simulated under a stated assumption. It reads no results."""

import math
from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from controlarm.errors import UserError
from controlarm.progress import progress
from controlarm.provenance.streams import stream
from controlarm.settings import Settings
from controlarm.stats.arrays import Doubles
from controlarm.stats.paired import ALPHA, paired_effect

RUNS = 4_000
MOST_SEEDS, MOST_MASKS = 500, 50


class Assumption(Settings):
    """How FOSCTTM varies between fits. The defaults give an SD of 0.030; the paper's five seeds have 0.028."""

    fit_sd: float = Field(0.003, ge=0, le=1, description="SD between fits that align")
    bad_fit_rate: float = Field(0.1, ge=0, le=1, description="Share of fits that align badly")
    bad_fit_low: float = Field(0.04, ge=0, le=1, description="Least that a bad fit adds")
    bad_fit_high: float = Field(0.15, ge=0, le=1, description="Most that a bad fit adds")
    mask_sd: float = Field(0.003, ge=0, le=1, description="SD between control masks")

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.bad_fit_low > self.bad_fit_high:
            raise ValueError("bad_fit_low must not exceed bad_fit_high")
        return self


def simulate_scores(generator: np.random.Generator, seeds: int, masks: int, assumption: Assumption) -> Doubles:
    """One study with no effect, by [seed, arm]: the targeted arm, then each control mask."""
    shape = seeds, masks + 1
    scores = generator.normal(0.01, assumption.fit_sd, shape)
    bad = generator.random(shape) < assumption.bad_fit_rate
    scores += bad * generator.uniform(assumption.bad_fit_low, assumption.bad_fit_high, shape)
    scores[:, 1:] += generator.normal(0, assumption.mask_sd, masks)
    return scores


def assess_precision(
    seeds: int, masks: int, margin: float, assumption: Assumption, runs: int = RUNS, seed: int = 0
) -> dict[str, Any]:
    """Run `paired_effect` on simulated studies. Widths are None where the budget gives no finite interval.

    The interval moves with the effect, so studies whose true effect is the margin also answer for no effect.
    """
    if not (1 <= seeds <= MOST_SEEDS and 1 <= masks <= MOST_MASKS and 0 < margin < 1):
        raise UserError(f"give 1 to {MOST_SEEDS} seeds, 1 to {MOST_MASKS} masks and a margin between 0 and 1")
    generator = stream(seed, "precision")
    outcomes = np.empty((runs, 3))
    with progress("Simulating studies", runs) as advance:
        for outcome in outcomes:
            scores = simulate_scores(generator, seeds, masks, assumption)
            effect = paired_effect(scores[:, 0] + margin, scores[:, 1:])
            outcome[:] = effect.low, effect.high, effect.p_value
            advance(1)
    low, high, p_value = outcomes.T

    def figure(value: Any) -> float | None:
        return round(float(value), 5) if math.isfinite(value) else None

    return {
        "seeds": seeds,
        "masks": masks,
        "margin": margin,
        "assumption": assumption.model_dump(),
        "runs": runs,
        "expected_width": figure((high - low).mean()),
        "width_90th_percentile": figure(np.quantile(high - low, 0.9, method="higher")),
        "power": figure((low > 0).mean()),
        "power_after_holm": figure(((low > 0) & (p_value <= ALPHA / 2)).mean()),
        "effect_with_80_percent_power": figure(np.quantile(margin - low, 0.8, method="higher")),
        "margin_excluded_if_no_effect": figure((high - margin < margin).mean()),
        "margin_wrongly_excluded": figure((high < margin).mean()),
        "false_positive_rate": figure(((low > margin) | (high < margin)).mean()),
    }
