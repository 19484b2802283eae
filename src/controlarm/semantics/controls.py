"""The semantic controls of a group of fits that differ only in their seed. docs/semantic-controls.md defines them."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from controlarm.arrays.rows import Doubles
from controlarm.errors import UserError
from controlarm.fits.models import embedder_of
from controlarm.fits.stored import StoredFit
from controlarm.masks.selection import Selection
from controlarm.provenance.formats import read_npy
from controlarm.provenance.streams import stream
from controlarm.retrieval.metrics import foscttm, recall_at
from controlarm.retrieval.ranks import rank_partners
from controlarm.retrieval.semantic import prefer_captions, rank_permuted_targets, rank_within_categories
from controlarm.semantics.categories import Categories
from controlarm.semantics.negative_vectors import Negatives
from controlarm.semantics.shifts import FREQUENCIES, missing_categories, refit_names
from controlarm.stats.bootstrap import clustered_bootstrap
from controlarm.stats.paired import paired_effect

FOSCTTM, RECALL, ACCURACY = "FOSCTTM", "Recall@1", "accuracy"
GALLERY, WITHIN, NEGATIVES, SHIFTS = "whole gallery", "within category", "hard negatives", "category shifts"
RAREST, COMBINATION = "same rarest category", "same set of categories"
REPLICATES = 2000
# With less, resampling misses most of the uncertainty: two queries that agree would give a narrow interval.
LEAST_SOURCES, LEAST_HITS = 20, 5
OTHER_IMAGES = 1000
QUERIES_CHECKED = 64


@dataclass(frozen=True)
class Measure:
    """Means over the fits' seeds. `low` and `high` bound `difference`, the score minus the baseline, at 95%.

    Shifts take their interval from the seeds, and the rest from resampled queries. A bound is None where there are too
    few of those, and every number is None where a refit failed.
    """

    control: str
    condition: str
    metric: str
    against: str
    queries: int
    score: float | None = None
    baseline: float | None = None
    difference: float | None = None
    low: float | None = None
    high: float | None = None
    lowest_seed: float | None = None
    highest_seed: float | None = None
    verdict: str = "incomplete"


@dataclass(frozen=True, eq=False)
class _Scores:
    """One fit's values for each of the validation `rows`. `about` is the first four fields of a Measure."""

    about: tuple[str, str, str, str]
    rows: NDArray[Any]
    scores: Doubles
    baselines: Doubles


def measure_controls(
    fits: Sequence[StoredFit], selection: Selection, categories: Categories, negatives: Negatives | None
) -> list[Measure]:
    """The controls that need no refit. None is measured if a fit failed, since failed fits are never dropped."""
    if any(fit.error for fit in fits):
        return []
    measures = []
    for of_seeds in zip(*(list(_score(fit, selection, categories, negatives)) for fit in fits), strict=True):
        about, rows = of_seeds[0].about, of_seeds[0].rows
        if len(rows):
            scores = np.stack([each.scores for each in of_seeds])
            baselines = np.stack([each.baselines for each in of_seeds])
            bounds = _bounds(about[2], scores.mean(axis=0), baselines.mean(axis=0), selection.queries["group"][rows])
            measures.append(_measure(about, len(rows), scores.mean(axis=1), baselines.mean(axis=1), bounds))
    return measures


def measure_shifts(
    fits: Sequence[StoredFit],
    refits: Mapping[str, StoredFit],
    shifts: Sequence[str],
    selection: Selection,
    categories: Categories,
) -> list[Measure]:
    queries, measures = selection.queries["clean"], []
    for shift in shifts:
        pairs = [[refits[name] for name in refit_names(fit.name, shift)] for fit in fits]
        strata = defaultdict(list)
        for fit in fits:
            if shift == FREQUENCIES:
                strata["frequencies changed on both sides"].append(np.ones(len(queries), bool))
            else:
                missing = categories.has_any("validation", missing_categories(categories, fit.fit_seed))[queries]
                strata[f"{shift.replace('_', ' from ')}: their queries"].append(missing)
                strata[f"{shift.replace('_', ' from ')}: other queries"].append(~missing)
        for condition, masks in strata.items():
            about, fewest = (SHIFTS, condition, FOSCTTM, "random removal"), int(np.sum(masks, axis=1).min())
            if not fewest or any(refit.error for pair in pairs for refit in pair):
                measures.append(Measure(*about, fewest))
                continue
            shifted, control = np.transpose(
                [
                    [each.foscttm(selection)[mask].mean() for each in pair]
                    for pair, mask in zip(pairs, masks, strict=True)
                ]
            )
            effect = paired_effect(shifted, control[:, None])
            measures.append(_measure(about, fewest, shifted, control, (effect.low, effect.high)))
    return measures


def _score(
    fit: StoredFit, selection: Selection, categories: Categories, negatives: Negatives | None
) -> Iterator[_Scores]:
    embed, rows = embedder_of(fit), selection.queries["clean"]
    x, y = (read_npy(Path(fit.arrays[role])) for role in ("validation_x", "validation_y"))
    images, gallery = embed(x, y)
    queries = images[rows]
    scores = _stored_scores(fit, queries, gallery, rows)
    permuted = rank_permuted_targets(queries, gallery, rows, stream(fit.fit_seed, "permuted targets"))
    chance = foscttm(permuted.higher, permuted.tied, len(gallery))
    yield _Scores((GALLERY, "all queries", FOSCTTM, "permuted targets"), rows, scores, chance)

    for rule, numbers in (RAREST, categories.rarest("validation")), (COMBINATION, categories.combination("validation")):
        within = rank_within_categories(queries, gallery, rows, numbers)
        kept, ranks, oracle = rows[within.kept], within.ranks, within.oracle
        if rule == RAREST:
            guesses = foscttm(oracle.higher, oracle.tied, len(gallery))
            yield _Scores((GALLERY, "queries with a category", FOSCTTM, "oracle"), kept, scores[within.kept], guesses)
        yield _Scores((WITHIN, rule, FOSCTTM, "oracle"), kept, within.foscttm, np.full(len(kept), 0.5))
        hits, lucky = (recall_at(each.higher, each.tied, 1) for each in (ranks, oracle))
        yield _Scores((WITHIN, rule, RECALL, "oracle"), kept, hits, lucky)

    if negatives and len(negatives.rows):
        others = queries[stream(0, "other images").permutation(len(queries))[:OTHER_IMAGES]]
        texts = embed(x[:1], negatives.captions)[1], embed(x[:1], negatives.negatives)[1]
        right, blind = prefer_captions(images[negatives.rows], *texts, others)
        for label in dict.fromkeys(negatives.labels.tolist()):
            kind = negatives.labels == label
            yield _Scores((NEGATIVES, label, ACCURACY, "other images"), negatives.rows[kind], right[kind], blind[kind])


def _stored_scores(fit: StoredFit, queries: torch.Tensor, gallery: torch.Tensor, rows: NDArray[np.int32]) -> Doubles:
    """The fit's own FOSCTTM by query, once a few queries have shown that these embeddings are the ones it ranked."""
    ranks = fit.read("ranks.npz")
    scores = foscttm(ranks["higher"], ranks["tied"], len(gallery))[np.searchsorted(ranks["query"], rows)]
    again = rank_partners(queries[:QUERIES_CHECKED], gallery, rows[:QUERIES_CHECKED])
    if np.abs(foscttm(again.higher, again.tied, len(gallery)) - scores[:QUERIES_CHECKED]).mean() > 1e-3:
        raise UserError(f"{fit.name} was fitted to other embeddings than those in data/; run `dvc repro`")
    return scores


def _bounds(metric: str, scores: Doubles, baselines: Doubles, sources: NDArray[np.int32]) -> tuple[float, float]:
    rare = metric == RECALL and max(scores.sum(), baselines.sum()) < LEAST_HITS
    if rare or len(np.unique(sources)) < LEAST_SOURCES:
        return -math.inf, math.inf
    drawn = clustered_bootstrap(scores - baselines, sources, REPLICATES)
    return drawn.low[0], drawn.high[0]


def _measure(
    about: tuple[str, str, str, str], queries: int, scores: Doubles, baselines: Doubles, bounds: tuple[float, float]
) -> Measure:
    low, high = (float(bound) if math.isfinite(bound) else None for bound in bounds)
    if low is None or high is None:
        verdict = "no interval"
    elif low <= 0 <= high:
        verdict = "no clear difference"
    else:
        verdict = "better" if (high < 0) == (about[2] == FOSCTTM) else "worse"
    score, baseline = float(scores.mean()), float(baselines.mean())
    extremes = float(scores.min()), float(scores.max())
    return Measure(*about, queries, score, baseline, score - baseline, low, high, *extremes, verdict)
