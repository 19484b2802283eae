"""The standardised quantile distance between sets of passages, and its document-clustered bootstrap."""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from controlarm.arrays.kernels import kernel
from controlarm.stats.arrays import Doubles
from controlarm.stats.bootstrap import cluster_weights

QUANTILES = np.linspace(0, 1, 201)
LANES = 128  # replicates counted side by side, in vector registers

Counts = NDArray[np.int32]


def spread(pool: Doubles) -> Doubles:
    """The scale of each feature of `pool[passage, feature]`, kept from zero so that no constant feature dominates.

    A feature that the whole pool lacks keeps its own unit, or a single semicolon would outweigh all the others.
    """
    least = np.where(pool.any(axis=0), 1e-6, 1.0)
    scale: Doubles = np.maximum(pool.std(axis=0), 0.05 * (np.abs(pool.mean(axis=0)) + 1e-9)).clip(min=least)
    return scale


def feature_distances(first: Doubles, second: Doubles, scale: Doubles) -> Doubles:
    """By feature, the mean gap between the two sets' quantiles 0, 0.005, ..., 1, over the scale."""
    gaps = np.quantile(first, QUANTILES, axis=0) - np.quantile(second, QUANTILES, axis=0)
    distances: Doubles = np.abs(gaps).mean(axis=0) / scale
    return distances


def bootstrap_distances(
    samples: Sequence[Doubles], reference: Doubles, scale: Doubles, clusters: Any, replicates: int, seed: int
) -> Doubles:
    """By [replicate, sample], the mean distance over features to the reference. All are [item, feature].

    The draws are those of `clustered_bootstrap`, and the scale stays that of the whole set. Nothing is sorted again:
    a replicate only changes how often each item counts.
    """
    labels, cluster_of = np.unique(np.asarray(clusters), return_inverse=True)
    values = np.stack([reference, *samples]).transpose(2, 0, 1) / scale[:, None, None]
    order = np.argsort(values, axis=2)
    values = np.ascontiguousarray(np.take_along_axis(values, order, axis=2))
    owners = np.ascontiguousarray(cluster_of[order], np.int32)
    stride = max(math.isqrt(len(reference) // len(QUANTILES)), 1)

    def distances(weights: Doubles) -> Doubles:
        lanes = np.ascontiguousarray(weights.T, np.uint8)  # a document is drawn once on average, and never 256 times
        running = np.empty((-(-len(reference) // stride) + 1, len(weights)), np.int32)
        quantiles = np.empty((len(samples) + 1, len(QUANTILES), len(weights)))
        total, blocks = np.zeros((len(samples), len(weights))), np.empty(len(weights), np.int32)
        for feature in range(len(scale)):
            for sample, into in enumerate(quantiles):
                _count_copies(owners[feature, sample], lanes, stride, running)
                _read_quantiles(values[feature, sample], owners[feature, sample], lanes, stride, running, blocks, into)
            total += np.abs(quantiles[1:] - quantiles[0]).mean(axis=1)
        return total.T / len(scale)

    parts: list[Doubles] = []
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        for weights in cluster_weights(len(labels), replicates, seed):
            parts += pool.map(distances, np.array_split(weights, -(-len(weights) // LANES)))
    return np.concatenate(parts)


@kernel
def _count_copies(owners: Counts, weights: NDArray[np.uint8], stride: int, running: Counts) -> None:
    """Item i occurs `weights[owners[i], lane]` times. `running[b, lane]` counts the copies before item b * stride."""
    for lane in range(weights.shape[1]):
        running[0, lane] = 0
    for block in range(1, len(running)):
        before, counts = running[block - 1], running[block]
        for lane in range(len(counts)):
            counts[lane] = before[lane]
        for item in range((block - 1) * stride, min(block * stride, len(owners))):
            own = weights[owners[item]]
            for lane in range(len(counts)):
                counts[lane] += own[lane]


@kernel
def _read_quantiles(
    values: Doubles,
    owners: Counts,
    weights: NDArray[np.uint8],
    stride: int,
    running: Counts,
    blocks: Counts,
    into: Doubles,
) -> None:
    """Evenly spaced quantiles of the sorted values' copies, interpolated as by NumPy. `blocks` only moves on."""
    steps = len(into) - 1
    for lane in range(weights.shape[1]):
        blocks[lane] = 0
    for step in range(steps + 1):
        for lane in range(weights.shape[1]):
            place = (running[-1, lane] - 1) * step / steps
            copy, block = int(place), blocks[lane]
            while running[block + 1, lane] <= copy:
                block += 1
            blocks[lane] = block
            item, seen = block * stride - 1, running[block, lane]
            while seen <= copy:
                item += 1
                seen += weights[owners[item], lane]
            below = values[item]
            while place > copy and seen <= copy + 1:
                item += 1
                seen += weights[owners[item], lane]
            into[step, lane] = below + (values[item] - below) * (place - copy)
