"""Style: how rewriting shifts it, how far outputs stay from the originals', and the probe. All on English pairs."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import polars as pl
from scipy.special import expit

from controlarm.provenance.streams import stream
from controlarm.rewrites.language import is_english
from controlarm.rewrites.metrics.distance import bootstrap_distances, feature_distances, spread
from controlarm.rewrites.metrics.names import FEATURES
from controlarm.rewrites.metrics.style import feature_matrix
from controlarm.stats import holm
from controlarm.stats.arrays import Doubles
from controlarm.stats.bootstrap import percentile_test
from controlarm.studies.rewrites.analysis.gains import beside_b0, labelled
from controlarm.studies.rewrites.frames import Tables, stacked
from controlarm.studies.rewrites.results import Results, ScoredSet, documents_of
from controlarm.studies.rewrites.splits.sets import PROBE, TEST, TRAIN
from controlarm.studies.rewrites.systems.runs import B0

ORIGINALS = "the originals"
NEWTON_STEPS = 50
FLOOR_DRAWS = 40


def style_tables(results: Results) -> Tables:
    probe_pairs = _english(results.split.pairs(PROBE))
    probe = _fit_probe(probe_pairs) if probe_pairs["document"].n_unique() > 1 else None
    others = _english(results.split.pairs(TRAIN).unique("passage", keep="first", maintain_order=True))
    other_features = feature_matrix(others["original"])
    distances: list[dict[str, Any]] = []
    by_feature, probed = [], []
    for name, whole in results.sets.items():
        scored = whole.where(is_english(whole.pairs["original"].to_list()))
        if scored.pairs["document"].n_unique() < 2:
            continue
        originals = feature_matrix(scored.pairs["original"])
        outputs = {system: [run[FEATURES].to_numpy() for run in runs] for system, runs in scored.runs.items()}
        scale = spread(np.vstack([originals, outputs[B0][0]]))
        gaps = {
            system: np.mean([feature_distances(run, originals, scale) for run in runs], axis=0)
            for system, runs in outputs.items()
        }
        by_feature += [
            labelled(pl.DataFrame({"feature": FEATURES, "distance": gap, "b0": gaps[B0]}), set=name, system=system)
            for system, gap in gaps.items()
        ]
        floor = _floor(results, scored, originals, scale, other_features, others)
        distances += [row | floor for row in _distance_rows(results, scored, outputs, originals, scale, gaps)]
        if probe:
            chances = {
                system: np.mean([probe(run) for run in runs], axis=0)[:, None] for system, runs in outputs.items()
            }
            chances[ORIGINALS] = probe(originals)[:, None]
            table = beside_b0(results, chances, ["probability_original"], scored.pairs)
            probed.append(labelled(table, set=name).with_columns(auc=area_under_curve(chances[ORIGINALS], chances[B0])))
    return {
        "style_shift": stacked(list(_shifts(results))),
        "style_distance": pl.DataFrame(distances),
        "style_distance_by_feature": stacked(by_feature),
        "style_probe": stacked(probed),
    }


def area_under_curve(positives: Doubles, negatives: Doubles) -> float:
    ordered = np.sort(negatives, axis=None)
    below = np.searchsorted(ordered, positives, "left") + np.searchsorted(ordered, positives, "right")
    return float(below.mean() / 2 / len(ordered))


def logistic_weights(features: Doubles, labels: Doubles) -> Doubles:
    """The intercept, then the weights, under a unit ridge penalty on the weights."""
    design = np.column_stack([np.ones(len(features)), features])
    weights, penalty = np.zeros(design.shape[1]), np.diag([1e-9] + [1.0] * features.shape[1])
    for _ in range(NEWTON_STEPS):
        chance = expit(design @ weights)
        curvature = (design.T * chance * (1 - chance)) @ design + penalty
        weights -= np.linalg.solve(curvature, design.T @ (chance - labels) + penalty @ weights)
    return weights


def _english(pairs: pl.DataFrame) -> pl.DataFrame:
    return pairs.filter(is_english(pairs["original"].to_list()))


def _floor(
    results: Results, scored: ScoredSet, originals: Doubles, scale: Doubles, features: Doubles, others: pl.DataFrame
) -> dict[str, float | None]:
    """How far the set's originals are from as many other documents' originals: the mean and range over draws."""
    if others.is_empty():
        return dict.fromkeys(("floor", "floor_least", "floor_most"))
    generator, documents = stream(results.settings.seed, "style floor"), documents_of(others)
    count = min(scored.pairs["document"].n_unique(), int(documents.max()))
    draws = (np.isin(documents, generator.permutation(int(documents.max()))[:count] + 1) for _ in range(FLOOR_DRAWS))
    found = np.array([feature_distances(features[rows], originals, scale).mean() for rows in draws])
    return {"floor": found.mean(), "floor_least": found.min(), "floor_most": found.max()}


def _shifts(results: Results) -> Iterator[pl.DataFrame]:
    """Rewrite less original, with Holm over the 18 features of each variant."""
    pairs = _english(results.visible)
    if pairs.is_empty():
        return
    originals, rewrites = feature_matrix(pairs["original"]), feature_matrix(pairs["rewrite"])
    scale = spread(np.vstack([originals, rewrites]))
    for variant, rows in pairs.with_row_index("row").group_by("variant").agg("row").sort("variant").iter_rows():
        # Holm over 18 needs finer p-values than the development replicates give.
        found = results.bootstrap(rewrites[rows] - originals[rows], pairs[rows], confirmatory=True)
        table = {
            "feature": FEATURES,
            "original": originals[rows].mean(axis=0),
            "shift": found.estimate,
            "low": found.low,
            "high": found.high,
            "standardised": found.estimate / scale,
            "p_value": found.p_value,
            "p_holm": holm(found.p_value),
            "items": found.items,
            "documents": found.clusters,
        }
        yield labelled(pl.DataFrame(table), variant=variant)


def _distance_rows(
    results: Results,
    scored: ScoredSet,
    outputs: dict[str, list[Doubles]],
    originals: Doubles,
    scale: Doubles,
    gaps: dict[str, Doubles],
) -> Iterator[dict[str, Any]]:
    settings, documents = results.settings, documents_of(scored.pairs)

    def differences(systems: list[str], replicates: int) -> dict[str, Doubles]:
        samples = [run for system in (B0, *systems) for run in outputs[system]]
        draws = bootstrap_distances(samples, originals, scale, documents, replicates, settings.seed)
        parts = np.split(draws[:, 1:] - draws[:, :1], np.cumsum([len(outputs[system]) for system in systems]), axis=1)
        return {system: part.mean(axis=1).round(12) for system, part in zip(systems, parts, strict=False)}

    registered = [results.standing.chosen] * (scored.name == TEST)
    draws = {B0: np.zeros(settings.development_replicates)}
    others = [system for system in outputs if system not in (B0, *registered)]
    for systems, replicates in (registered, settings.replicates), (others, settings.development_replicates):
        draws |= differences(systems, replicates) if systems else {}
    for system, gap in gaps.items():
        yield {
            "set": scored.name,
            "system": system,
            "mean": gap.mean(),
            "b0": gaps[B0].mean(),
            "gain": gap.mean() - gaps[B0].mean(),
            **dict(zip(("gain_low", "gain_high", "p_value"), percentile_test(draws[system]), strict=True)),
            "items": scored.pairs.height,
            "documents": int(documents.max()),
        }


def _fit_probe(pairs: pl.DataFrame) -> Callable[[Doubles], Doubles]:
    """From features to the probability of "original"."""
    pool = np.vstack([feature_matrix(pairs["original"]), feature_matrix(pairs["rewrite"])])
    centre, scale = pool.mean(axis=0), spread(pool)
    weights = logistic_weights((pool - centre) / scale, np.repeat([1.0, 0.0], pairs.height))
    return lambda features: expit(weights[0] + (features - centre) / scale @ weights[1:])
