"""k-means: greedy k-means++ seeding, then Lloyd's iteration to convergence, as in scikit-learn."""

import numpy as np

from controlarm.arrays.kernels import kernel, vector_kernel
from controlarm.arrays.rows import Doubles, Floats, Indices

MAX_ITERATIONS = 300


def kmeans(rows: Floats, clusters: int, random: np.random.Generator) -> Floats:
    """The centres, one a row."""
    return lloyd(rows, *seed_centers(rows, clusters, random))


def seed_centers(rows: Floats, clusters: int, random: np.random.Generator) -> tuple[Floats, Floats]:
    """Starting centres, and each row's distance to each (Arthur and Vassilvitskii 2007).

    Each new centre is the best of a few rows drawn in proportion to their squared distance from the centres so far.
    """
    trials = 2 + int(np.log(clusters))
    centers = np.empty((clusters, rows.shape[1]), np.float32)
    squares = np.empty((clusters, len(rows)), np.float32)
    nearest = np.full(len(rows), np.inf, np.float32)
    drawn = random.integers(len(rows), size=1)
    for cluster in range(clusters):
        trial_squares = np.empty((len(drawn), len(rows)), np.float32)
        _square_distances(rows, rows[drawn], trial_squares)
        best = np.minimum(trial_squares, nearest).sum(axis=1, dtype=np.float64).argmin()
        centers[cluster], squares[cluster] = rows[drawn[best]], trial_squares[best]
        nearest = np.minimum(nearest, squares[cluster])
        weights = nearest.cumsum(dtype=np.float64)
        drawn = weights.searchsorted(random.random(trials) * weights[-1])
    return centers, np.sqrt(squares.T, order="C")


def lloyd(rows: Floats, centers: Floats, distances: Floats) -> Floats:
    """Move the centres to their rows' means until no row changes centre. An empty cluster keeps its place."""
    labels = distances.argmin(axis=1)
    upper = distances.min(axis=1)
    sums = np.zeros(centers.shape)
    _add_rows(rows, labels, sums)
    for _ in range(MAX_ITERATIONS):
        sizes = np.bincount(labels, minlength=len(centers))[:, None]
        means = np.where(sizes > 0, sums / np.maximum(sizes, 1), centers).astype(np.float32)
        shifts, centers = np.linalg.norm(means - centers, axis=1), means
        distances -= shifts
        upper += shifts[labels]
        if not _relabel(rows, centers, labels, upper, distances, sums):
            break
    return centers


@vector_kernel
def _square_distance(rows: Floats, row: int, centers: Floats, center: int) -> np.float32:
    total = np.float32(0)
    for k in range(rows.shape[1]):
        difference = rows[row, k] - centers[center, k]
        total += difference * difference
    return total


@kernel
def _square_distances(rows: Floats, centers: Floats, squares: Floats) -> None:
    for row in range(len(rows)):
        for center in range(len(centers)):
            squares[center, row] = _square_distance(rows, row, centers, center)


@kernel
def _add_rows(rows: Floats, labels: Indices, sums: Doubles) -> None:
    for row in range(len(rows)):
        label = labels[row]
        for k in range(rows.shape[1]):
            sums[label, k] += rows[row, k]


@kernel
def _relabel(rows: Floats, centers: Floats, labels: Indices, upper: Floats, lower: Floats, sums: Doubles) -> int:
    """Give each row its nearest centre and count the changes.

    `upper` is at least a row's distance to its own centre and `lower` at most its distance to each centre, so most
    distances need no computing (Elkan 2003).
    """
    changes = 0
    for row in range(len(rows)):
        old = new = labels[row]
        distance, exact = upper[row], False
        for center in range(len(centers)):
            if lower[row, center] >= distance or center == old:
                continue
            if not exact:
                distance, exact = np.sqrt(_square_distance(rows, row, centers, old)), True
                lower[row, old] = distance
            if lower[row, center] < distance:
                lower[row, center] = np.sqrt(_square_distance(rows, row, centers, center))
                if lower[row, center] < distance:
                    new, distance = center, lower[row, center]
        upper[row] = distance
        if new != old:
            labels[row] = new
            changes += 1
            for k in range(rows.shape[1]):
                sums[old, k] -= rows[row, k]
            for k in range(rows.shape[1]):
                sums[new, k] += rows[row, k]
    return changes
