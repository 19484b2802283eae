"""k-means: greedy k-means++ seeding, then Lloyd's iteration to convergence, as in scikit-learn."""

import numpy as np

from controlarm.arrays.kernels import aligned_empty, kernel, prefetch, vector_kernel
from controlarm.arrays.rows import Doubles, Floats, Indices

MAX_ITERATIONS = 300


def kmeans(rows: Floats, clusters: int, random: np.random.Generator) -> Floats:
    """The centres, one a row."""
    return lloyd(rows, *seed_centers(rows, clusters, random))


def seed_centers(rows: Floats, clusters: int, random: np.random.Generator) -> tuple[Floats, Floats]:
    """Starting centres, and each row's distance to each (Arthur and Vassilvitskii 2007).

    Each new centre is the best of a few rows drawn in proportion to their squared distance from the centres so far.
    """
    trials = trials_for(clusters)
    centers = np.empty((clusters, rows.shape[1]), np.float32)
    squares = np.empty((clusters, len(rows)), np.float32)
    nearest = np.full(len(rows), np.inf, np.float32)
    drawn = random.integers(len(rows), size=1)
    for cluster in range(clusters):
        trial_squares = np.empty((len(drawn), len(rows)), np.float32)
        _square_distances(rows, rows.take(drawn, 0, aligned_empty((len(drawn), rows.shape[1]))), trial_squares)
        best = np.minimum(trial_squares, nearest).sum(axis=1, dtype=np.float64).argmin()
        centers[cluster], squares[cluster] = rows[drawn[best]], trial_squares[best]
        nearest = np.minimum(nearest, squares[cluster])
        weights = nearest.cumsum(dtype=np.float64)
        drawn = weights.searchsorted(random.random(trials) * weights[-1])
    return centers, np.sqrt(squares.T, order="C")


def trials_for(clusters: int) -> int:
    return 2 + int(np.log(clusters))


def lloyd(rows: Floats, centers: Floats, distances: Floats) -> Floats:
    """Move the centres to their rows' means until no row changes centre. An empty cluster keeps its place."""
    labels = distances.argmin(axis=1)
    upper = distances.min(axis=1)
    sums, doubtful = np.zeros(centers.shape), np.empty_like(labels)
    _add_rows(rows, labels, sums)
    for _ in range(MAX_ITERATIONS):
        sizes = np.bincount(labels, minlength=len(centers))[:, None]
        means = aligned_empty(centers.shape)
        means[:] = np.where(sizes > 0, sums / np.maximum(sizes, 1), centers)
        shifts, centers = np.linalg.norm(means - centers, axis=1), means
        upper += shifts[labels]
        count = _loosen(distances, shifts, labels, upper, doubtful)
        if not _relabel(rows, doubtful[:count], centers, labels, upper, distances, sums):
            break
    return centers


@vector_kernel
def _square_distance(rows: Floats, row: int, centers: Floats, center: int) -> np.float32:
    total = np.float32(0)
    for k in range(rows.shape[1]):
        difference = rows[row, k] - centers[center, k]
        total += difference * difference
    return total


@vector_kernel
def _square_distances(rows: Floats, centers: Floats, squares: Floats) -> None:
    """For a row from each quarter at once, since memory serves four runs sooner than one."""
    quarter, last = (len(rows) + 3) // 4, len(rows) - 1
    for first in range(quarter):
        four = first, min(first + quarter, last), min(first + 2 * quarter, last), min(first + 3 * quarter, last)
        a, b, c, d = rows[four[0]], rows[four[1]], rows[four[2]], rows[four[3]]
        for center in range(len(centers)):
            point, out = centers[center], squares[center]
            to_a = to_b = to_c = to_d = np.float32(0)
            for k in range(len(point)):
                to_a += (a[k] - point[k]) ** 2
                to_b += (b[k] - point[k]) ** 2
                to_c += (c[k] - point[k]) ** 2
                to_d += (d[k] - point[k]) ** 2
            out[four[0]], out[four[1]], out[four[2]], out[four[3]] = to_a, to_b, to_c, to_d


@kernel
def _add_rows(rows: Floats, labels: Indices, sums: Doubles) -> None:
    for row in range(len(rows)):
        label = labels[row]
        for k in range(rows.shape[1]):
            sums[label, k] += rows[row, k]


@vector_kernel
def _loosen(lower: Floats, shifts: Floats, labels: Indices, upper: Floats, doubtful: Indices) -> int:
    """Allow for the centres' shifts, then list and count the rows whose nearest centre may have changed."""
    count = 0
    for row in range(len(lower)):
        bounds, own, distance, rivals = lower[row], np.int32(labels[row]), upper[row], np.int32(0)
        for center in range(len(shifts)):
            bounds[center] -= shifts[center]
            rivals = np.int32(rivals + ((bounds[center] < distance) & (np.int32(center) != own)))
        doubtful[count], count = row, count + int(rivals > 0)
    return count


@kernel
def _relabel(
    rows: Floats, doubtful: Indices, centers: Floats, labels: Indices, upper: Floats, lower: Floats, sums: Doubles
) -> int:
    """Give these rows their nearest centre and count the changes.

    `upper` is at least a row's distance to its own centre and `lower` at most its distance to each centre, so most
    distances need no computing (Elkan 2003).
    """
    changes = 0
    for place, row in enumerate(doubtful):
        prefetch(rows[doubtful[min(place + 2, len(doubtful) - 1)]])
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
