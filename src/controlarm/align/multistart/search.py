"""One heat of the search: race maps on weighted centres, and breed the best."""

import numpy as np
import torch
from torch.nn.functional import normalize

from controlarm.align.multistart.orthogonal import orthogonalised
from controlarm.align.multistart.plan import Heat
from controlarm.align.multistart.soft import Course, Field, joined
from controlarm.align.multistart.views import Sides, on_device, quantise

SOFTNESS = 0.25
PAIRS_FOR_HALF_WEIGHT = 100
ALIKE = 0.9  # two maps whose scores correlate more than this count as one
GRAFT_SHARE = 0.6  # of the children
GRAFT_SIZES = 0.1, 0.4  # as shares of the centres


def run_heat(sides: Sides, maps: torch.Tensor, heat: Heat, sample: int, random: np.random.Generator) -> torch.Tensor:
    """The survivors, best first."""
    x, y = (quantise(side.seen(heat.view, side.draw(sample)), heat.centres) for side in sides)
    course = Course(x, y, sides.known_covariance(heat.view, PAIRS_FOR_HALF_WEIGHT), SOFTNESS)
    field = _fittest(course, course.race(maps, heat.steps), heat.survivors)
    for _ in range(heat.generations):
        children = course.race(_children(course, field.maps, heat.children, random), heat.steps)
        field = _fittest(course, joined([field, children]), heat.survivors)
    return field.maps


def _fittest(course: Course, field: Field, count: int) -> Field:
    """The best maps. One that is much like a better one comes last, so that the field stays varied."""
    order = field.objectives.argsort(descending=True, stable=True)
    spreads = course.x.variances.sqrt()[:, None] * course.y.variances.sqrt()
    directions = normalize((field.maps[order] * spreads).flatten(1))
    repeats = ((directions @ directions.T).triu(1) > ALIKE).any(0)
    order = order[repeats.int().argsort(stable=True)[:count]]
    return Field(field.maps[order], field.objectives[order])


def _children(course: Course, maps: torch.Tensor, count: int, random: np.random.Generator) -> torch.Tensor:
    """Grafts, which follow a second parent in one neighbourhood of x, and means of three parents."""
    rows, weights = course.x
    grafts = round(count * GRAFT_SHARE)
    parents = (random.random((3, count)) ** 2 * len(maps)).astype(np.int64)  # the better, the more often
    first, second, third = maps[on_device(parents, maps)]
    nearness = rows[on_device(random.integers(len(rows), size=grafts), rows)] @ rows.T
    sizes = on_device(random.uniform(*GRAFT_SIZES, (grafts, 1)) * len(rows), rows)
    inside = nearness.argsort(dim=1, descending=True, stable=True).argsort(dim=1) < sizes
    within, whole = (rows.T * (inside * weights)[:, None]) @ rows, course.x.scatter
    grafted = (whole - within) @ first[:grafts] + within @ second[:grafts]
    return orthogonalised(torch.cat([grafted, whole @ (first + second + third)[grafts:]]))
