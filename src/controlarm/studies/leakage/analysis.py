"""From each fit's scores to the verdict that `controlarm.compare` would give."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from controlarm.comparison.result import Comparison
from controlarm.comparison.run import comparison_of
from controlarm.fits.method import Method
from controlarm.fits.stored import StoredFit, WithFailures, read_index
from controlarm.retrieval.metrics import foscttm
from controlarm.stats.arrays import Doubles
from controlarm.stats.verdicts import Scale
from controlarm.studies.leakage.masks import CLEANED
from controlarm.studies.leakage.schedule import Schedule


@dataclass(frozen=True)
class Finding(WithFailures):
    """One method's `scheduled` fits, and the mean score of each that finished, by name.

    It has no `comparison` in a pilot, where nothing leaks, or where a fit failed.
    """

    method: Method
    metric: str
    higher_is_better: bool
    scheduled: list[StoredFit]
    scores: dict[str, float]
    comparison: Comparison | None


def analyse(schedule: Schedule, folder: Path) -> list[Finding]:
    """The primary method first. The others get no verdict on the margin, since their metrics may be other ones."""
    stored, findings = read_index(folder).fits.values(), []
    for method in schedule.methods:
        fits = [fit for fit in stored if fit.method == method.name]
        margin = schedule.design.profile.margin if method is schedule.methods[0] else None
        findings.append(_finding(method, fits, schedule, margin))
    return findings


def _finding(method: Method, fits: list[StoredFit], schedule: Schedule, margin: float | None) -> Finding:
    masks, (metric, higher_is_better, chance) = schedule.masks, method.metric()
    by_item = {fit.name: _scores(fit, masks.test) for fit in fits if not fit.error}
    comparison = None
    if len(by_item) == len(fits) and any(fit.labels["mask"] == CLEANED for fit in fits):
        table = np.array([*by_item.values()]).reshape(len(masks.removed), -1, masks.test).swapaxes(0, 1)
        single = (table == table[..., :1]).all()  # as where each fit was imported with one score
        if chance is None and metric == "accuracy" and not single:
            chance = masks.majority
        leaked = np.isin(np.arange(masks.train), masks.removed[CLEANED])
        scale = Scale(margin, chance, higher_is_better)
        comparison = comparison_of(table[..., :1] if single else table, leaked, masks.test_leaked, scale)
    means = {name: float(scores.mean()) for name, scores in by_item.items()}
    return Finding(method, metric, higher_is_better, fits, means, comparison)


def _scores(fit: StoredFit, items: int) -> Doubles:
    if "scores.npz" in fit.files:
        return np.asarray(fit.read("scores.npz")["score"])
    ranks = fit.read("ranks.npz")
    return foscttm(ranks["higher"], ranks["tied"], items)
