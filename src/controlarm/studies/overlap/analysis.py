"""The whole analysis, as a pure function of a run's stored results."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from controlarm.fits.stored import WithFailures
from controlarm.stats.bad_fits import BadFits
from controlarm.studies.overlap.contrasts import PRIMARY, Contrast, estimate_contrasts, estimate_leakage
from controlarm.studies.overlap.results import Fit, Results
from controlarm.studies.overlap.scores import ArmScores, foscttm_scale, score_arms


@dataclass(frozen=True)
class Analysis(WithFailures):
    """`scores` are by arm name. A pilot estimates no effect, so it has no `contrasts`.

    `others` are the analyses of the secondary methods. `scheduled` and `failed` count their fits too.
    """

    results: Results
    scores: dict[str, ArmScores]
    contrasts: list[Contrast]
    others: list["Analysis"]

    @property
    def primary(self) -> list[Contrast]:
        return [contrast for contrast in self.contrasts if contrast.role == PRIMARY]

    @cached_property
    def leakage(self) -> list[Contrast]:
        return estimate_leakage(self.contrasts)

    @cached_property
    def bad_fits(self) -> dict[str, BadFits]:
        """On the clean queries, for each arm that has a mean there."""
        scale = foscttm_scale(self.results.plan["settings"]["margin"])
        scored = (of_arm for of_arm in self.scores.values() if of_arm.mean("clean") is not None)
        return {of_arm.arm.name: scale.bad_fits(of_arm.values("clean")) for of_arm in scored}

    @property
    def at_chance(self) -> bool:
        """Whether the method did not work: every random control scores near chance on the clean queries."""
        means = [of_arm.mean("clean") for of_arm in self.scores.values() if of_arm.arm.matches]
        scale = foscttm_scale(self.results.plan["settings"]["margin"])
        return bool(scale.at_chance(np.array(means, np.float64)).all())

    @property
    def labels(self) -> list[str]:
        """The evidence label, and beside `synthetic` the one that real data would have."""
        return list(dict.fromkeys([self.results.plan["evidence"], self.results.plan["standing"]]))

    @property
    def diagnostic_only(self) -> str:
        return ", ".join(name for name, of_arm in self.scores.items() if of_arm.arm.diagnostic_only)

    @property
    def scheduled(self) -> list[Fit]:
        own = [fit for of_arm in self.scores.values() for fit in of_arm.scheduled]
        return own + [fit for other in self.others for fit in other.scheduled]

    @property
    def ok(self) -> bool:
        return self.results.ok and not self.failed


def analyse(results: Results) -> Analysis:
    scores = score_arms(results)
    pilot = results.plan["settings"]["purpose"] == "pilot"
    contrasts = [] if pilot else estimate_contrasts(results, scores)
    return Analysis(results, scores, contrasts, [analyse(other) for other in results.others])
