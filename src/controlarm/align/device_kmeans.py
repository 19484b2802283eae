"""The k-means of kmeans.py for many batches at once, in whole matrix products, as suits a GPU."""

import numpy as np
import torch

from controlarm.align.kmeans import MAX_ITERATIONS, trials_for
from controlarm.align.sides import Bank
from controlarm.arrays.products import full_precision
from controlarm.arrays.rows import Floats, Indices

MOST_VALUES = 2**27  # in the batches that run together
ITERATIONS_A_LOOK = 10  # each look waits for the device


def kmeans_together(
    side: Bank, batches: list[Indices], clusters: int, randoms: list[np.random.Generator]
) -> list[Floats]:
    """The centres of each batch of row numbers. Each draws from its generator just as `kmeans` would."""
    together = max(1, MOST_VALUES // (len(batches[0]) * max(len(side.mean), 4 * clusters)))
    centers: list[Floats] = []
    with full_precision(side.device):
        for start in range(0, len(batches), together):
            some = slice(start, start + together)
            points = side.take(np.concatenate(batches[some])).unflatten(0, (-1, len(batches[0])))
            centers.extend(_lloyd(points, _seed_centers(points, clusters, randoms[some])).cpu().numpy())
    return centers


def _seed_centers(points: torch.Tensor, clusters: int, randoms: list[np.random.Generator]) -> torch.Tensor:
    """`points` is [batch, row, width], and the result [batch, cluster, width]."""
    count, rows, _ = points.shape
    drawn = torch.from_numpy(np.stack([random.integers(rows, size=1) for random in randoms])).to(points.device)
    shares = np.stack([random.random((clusters, trials_for(clusters))) for random in randoms], axis=1)
    each, lengths = torch.arange(count, device=points.device), torch.linalg.vector_norm(points, dim=2).square()
    nearest, centers = torch.full_like(lengths, torch.inf), []
    for share in torch.from_numpy(shares).to(points.device):
        trials = points[each[:, None], drawn]
        squares = torch.baddbmm(lengths[:, None] + lengths.gather(1, drawn)[..., None], trials, points.mT, alpha=-2)
        squares = torch.minimum(squares.clamp_(min=0), nearest[:, None])
        best = squares.sum(dim=2, dtype=torch.float64).argmin(dim=1)
        nearest = squares[each, best]
        centers.append(trials[each, best])
        weights = (nearest.double() * 2**32).long().cumsum(dim=1)  # a GPU adds floats here in no fixed order
        drawn = torch.searchsorted(weights, (share * weights[:, -1:]).long())
    return torch.stack(centers, dim=1)


def _lloyd(points: torch.Tensor, centers: torch.Tensor) -> torch.Tensor:
    finished, going = centers.clone(), torch.arange(len(points), device=points.device)
    numbers = torch.arange(centers.shape[1], device=points.device)[:, None]
    for done in range(1, MAX_ITERATIONS + 1):
        labels = torch.baddbmm(centers.square().sum(dim=2, keepdim=True), centers, points.mT, alpha=-2).argmin(dim=1)
        members = (labels[:, None] == numbers).to(points.dtype)
        sizes = members.sum(dim=2, keepdim=True)
        previous, centers = centers, torch.where(sizes > 0, members @ points / sizes, centers)
        if done % ITERATIONS_A_LOOK == 0 or done == MAX_ITERATIONS:
            finished[going] = centers
            moving = (centers != previous).flatten(1).any(dim=1).nonzero()[:, 0]
            if not len(moving):
                break
            if len(moving) < len(going):
                going, points, centers = going[moving], points[moving], centers[moving]
    return finished
