"""Retrieval scores by fit and by arm, from stored ranks."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from controlarm.fits.stored import WithFailures
from controlarm.masks.arms import Arm
from controlarm.masks.selection import STRATA, Selection
from controlarm.retrieval.metrics import foscttm, summarise
from controlarm.stats.arrays import Doubles
from controlarm.stats.verdicts import Scale
from controlarm.studies.overlap.results import Fit, Results

# The last ranks the clean queries in a smaller gallery, so it is not comparable with the others.
CLEAN_GALLERY = "clean_gallery"
VIEWS = (*STRATA, CLEAN_GALLERY)
MISSING = "the run has no record of this fit"
CHANCE, NEAR_CHANCE = 0.5, 0.1

Metrics = dict[str, float | None]


@dataclass(frozen=True)
class ArmScores(WithFailures):
    """An arm's scheduled fits by [seed][mask], and the metrics of each finished one by [view][fit name]."""

    arm: Arm
    fits: list[list[Fit]]
    metrics: dict[str, dict[str, Metrics]]

    @property
    def scheduled(self) -> list[Fit]:
        return [fit for of_seed in self.fits for fit in of_seed]

    def values(self, view: str, metric: str = "foscttm") -> Doubles:
        """By [seed, mask], with NaN for a failed fit or a view without queries."""
        by_name = self.metrics[view]
        return np.array([[by_name.get(fit.name, {}).get(metric) for fit in row] for row in self.fits], np.float64)

    def mean(self, view: str, metric: str = "foscttm") -> float | None:
        """None where a fit failed: the mean of the survivors is not the arm's mean."""
        mean = float(self.values(view, metric).mean())
        return None if np.isnan(mean) else mean

    def spread(self, view: str) -> Metrics:
        """Of single fits' FOSCTTM, since one bad fit can make an arm's mean. None where the arm has no mean."""
        values = self.values(view)
        found = {
            "sd": values.std(ddof=1) if values.size > 1 else np.nan,
            "median": np.median(values),
            "best": values.min(),
            "worst": values.max(),
        }
        return {name: None if np.isnan(value) else float(value) for name, value in found.items()}


def foscttm_scale(margin: float) -> Scale:
    return Scale(margin, CHANCE, near_chance=NEAR_CHANCE)


def score_arms(results: Results) -> dict[str, ArmScores]:
    selection = results.selection
    recorded = {(fit.mask, fit.fit_seed): fit for fit in results.fits}
    scores = {}
    for arm in (arm for arm in selection.arms if arm not in results.withheld):
        fits = [
            [
                recorded.get((mask.name, seed))
                or Fit(f"{mask.name}/seed-{seed}", mask.name, arm.name, mask.selection_seed, seed, {}, MISSING, {}, {})
                for mask in selection.masks
                if mask.arm == arm and mask.selection_seed in (None, *selection_seeds)
            ]
            for seed, selection_seeds in results.grid.items()
        ]
        finished = [fit for of_seed in fits for fit in of_seed if not fit.error]
        metrics = {view: {fit.name: _metrics(fit, selection, view) for fit in finished} for view in VIEWS}
        scores[arm.name] = ArmScores(arm, fits, metrics)
    return scores


def gallery_size(selection: Selection, view: str) -> int:
    return len(selection.queries[CLEAN_GALLERY if view == CLEAN_GALLERY else "gallery"])


def query_means(scores: ArmScores, selection: Selection, stratum: str) -> Doubles:
    """Each query's FOSCTTM, averaged over the fits of an arm that has no failed one."""
    queries, size = selection.queries[stratum], gallery_size(selection, stratum)
    total = np.zeros(len(queries))
    for fit in scores.scheduled:
        higher, tied = fit.counts(queries)
        total += foscttm(higher, tied, size)
    return total / len(scores.scheduled)


def recall_curve(scores: ArmScores, selection: Selection, stratum: str) -> Doubles | None:
    """The arm's mean Recall@k for k from 1 to the gallery's size, or None where it has no mean."""
    if scores.mean(stratum) is None:
        return None
    queries, size = selection.queries[stratum], gallery_size(selection, stratum)
    # A query spreads its weight evenly over the ranks of its tie block: a step up where it starts, and down after it.
    steps = np.zeros(size + 1)
    for fit in scores.scheduled:
        higher, tied = fit.counts(queries)
        weight = 1 / (tied + 1)
        steps += np.bincount(higher, weight, size + 1) - np.bincount(higher + tied + 1, weight, size + 1)
    return np.cumsum(np.cumsum(steps[:size] / (len(queries) * len(scores.scheduled))))


def spaced_ranks(size: int, points: int) -> NDArray[np.int64]:
    """Ranks from 1 to `size`, evenly spaced on a logarithmic axis."""
    return np.unique(np.geomspace(1, size, points).round().astype(np.int64))


def _metrics(fit: Fit, selection: Selection, view: str) -> Metrics:
    size = gallery_size(selection, view)
    queries = selection.queries["clean" if view == CLEAN_GALLERY else view]
    higher, tied = fit.counts(queries if size > 1 else queries[:0], clean_gallery=view == CLEAN_GALLERY)
    return summarise(higher, tied, size)
