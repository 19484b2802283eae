"""Refinement on the rows themselves, in batches, so that time grows no faster than the rows."""

from collections.abc import Sequence

import numpy as np
import torch

from controlarm.align.multistart.orthogonal import orthogonalised
from controlarm.align.multistart.plan import Pass
from controlarm.align.multistart.soft import Course
from controlarm.align.multistart.views import Components, Sides, View, evenly
from controlarm.arrays.rows import Indices

SOFTNESS, ROUNDS = 0.2, 6
PAIRS_FOR_HALF_WEIGHT = 1000  # more than in the search: a few pairs tell maps apart, but cannot place a wide one


def refined(sides: Sides, maps: torch.Tensor, view: View, passes: Sequence[Pass], rows: int) -> torch.Tensor:
    """For each map of `view`, the cross-covariance of what it matches in the last pass. A pass uses so many rows.

    All maps meet the same batches, so that their objectives differ by their merits alone.
    """
    rows = min(rows, max(len(side.rows) for side in sides))
    for each in passes:
        maps, view = sides.carried(maps, view, each.view), each.view
        known, count = sides.known_covariance(view, PAIRS_FOR_HALF_WEIGHT), -(-rows // each.batch)
        covariances = torch.zeros_like(maps)
        for x_ids, y_ids in zip(*(_batches(side, count, -(-rows // count)) for side in sides), strict=True):
            course = Course(evenly(sides.x.seen(view, x_ids)), evenly(sides.y.seen(view, y_ids)), known, SOFTNESS)
            covariances += torch.cat([course.covariances(some, ROUNDS) for some in course.split(maps)]) / count
        maps = orthogonalised(covariances)
    return covariances


def _batches(side: Components, count: int, size: int) -> Indices:
    """Batches of distinct rows, which use each row about equally often."""
    return np.resize(side.draw(count * size), (count, min(size, len(side.rows))))
