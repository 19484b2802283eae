"""The standardised quantile distance between sets of passages, and its document-clustered bootstrap."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from controlarm.arrays.kernels import kernel
from controlarm.stats.arrays import Floats
from controlarm.stats.bootstrap import cluster_weights

QUANTILES = np.linspace(0, 1, 201)
LANES = 16  # replicates whose counts fill one cache line

Counts = NDArray[np.int32]


def spread(pool: Floats) -> Floats:
    """The scale of each feature of `pool[passage, feature]`, kept from zero so that no constant feature dominates."""
    scale: Floats = np.maximum(pool.std(axis=0), 0.05 * (np.abs(pool.mean(axis=0)) + 1e-9)).clip(min=1e-6)
    return scale


def feature_distances(first: Floats, second: Floats, scale: Floats) -> Floats:
    """By feature, the mean gap between the two sets' quantiles 0, 0.005, ..., 1, over the scale."""
    gaps = np.quantile(first, QUANTILES, axis=0) - np.quantile(second, QUANTILES, axis=0)
    distances: Floats = np.abs(gaps).mean(axis=0) / scale
    return distances


def bootstrap_distances(
    samples: Sequence[Floats], reference: Floats, scale: Floats, clusters: Any, replicates: int, seed: int
) -> Floats:
    """By [replicate, sample], the mean distance over features to the reference. All are [item, feature].

    The draws are those of `clustered_bootstrap`, and the scale stays that of the whole set. Nothing is sorted again:
    a replicate only changes how often each item counts.
    """
    labels, cluster_of = np.unique(np.asarray(clusters), return_inverse=True)
    values = np.stack([reference, *samples]).transpose(2, 0, 1) / scale[:, None, None]
    order = np.argsort(values, axis=2)
    values = np.ascontiguousarray(np.take_along_axis(values, order, axis=2))
    owners = np.ascontiguousarray(cluster_of[order], np.int32)
    running, quantiles = (
        np.empty((len(reference), LANES), np.int32),
        np.empty((len(samples) + 1, LANES, len(QUANTILES))),
    )
    stride, blocks = max(math.isqrt(len(reference) // len(QUANTILES)), 1), []
    for weights in cluster_weights(len(labels), replicates, seed):
        for start in range(0, len(weights), LANES):
            block = weights[start : start + LANES]
            lanes = np.ones((len(labels), LANES), np.int32)
            lanes[:, : len(block)] = block.T
            total = np.zeros((len(samples), LANES))
            for feature in range(len(scale)):
                for sample, into in enumerate(quantiles):
                    _weighted_quantiles(values[feature, sample], owners[feature, sample], lanes, stride, running, into)
                total += np.abs(quantiles[1:] - quantiles[0]).mean(axis=2)
            blocks.append(total.T[: len(block)] / len(scale))
    return np.concatenate(blocks)


@kernel
def _weighted_quantiles(
    values: Floats, owners: Counts, weights: Counts, stride: int, running: Counts, into: Floats
) -> None:
    """For each lane, evenly spaced quantiles of the sorted `values`, each repeated `weights[its owner, lane]` times.

    `running[i]` counts the copies up to value i, so copy k is the first value whose count exceeds k.
    """
    last, steps = len(values) - 1, into.shape[1] - 1
    for lane in range(LANES):
        running[0, lane] = weights[owners[0], lane]
    for item in range(1, last + 1):
        before, own, after = running[item - 1], weights[owners[item]], running[item]
        for lane in range(LANES):
            after[lane] = before[lane] + own[lane]
    for lane in range(LANES):
        item, top = 0, running[last, lane] - 1
        for step in range(steps + 1):
            copy, rest = divmod(top * step, steps)
            while stride > 1 and item + stride <= last and running[item + stride, lane] <= copy:
                item += stride
            while running[item, lane] <= copy:
                item += 1
            following = item
            while rest and running[following, lane] <= copy + 1:
                following += 1
            into[lane, step] = values[item] + (values[following] - values[item]) * (rest / steps)
