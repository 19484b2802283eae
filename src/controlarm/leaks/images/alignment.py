"""Lay one view over another, and measure how well their detail agrees.

The pose is refined by Gauss-Newton steps in the inverse compositional form of Lucas and Kanade's method (Baker and
Matthews 2004), on band-passed views, so that brightness, contrast and blur hardly count.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from controlarm.arrays.kernels import vector_kernel
from controlarm.leaks.images.views import SIDE, Floats, Grey, blur, filtered

DAMPING = 0.1
LEAST_DETAIL = 0.15  # grey levels; rounding alone leaves about half as much in a smooth wash
LOCAL_WIDTH, FAINT = 2.5, 0.05
LEAST_GRAIN = 0.35  # 99 in 100 photographs have more
EDGE = 1.5  # pixels, within which the blur has run out of image
LEAST_SHARED = 0.6  # of our compared pixels must lie in their view
VIEWS_IN_BLOCK = 256

Indices = NDArray[np.int64]


@dataclass(frozen=True)
class Level:
    """A view blurred by `sharp` less the view blurred by `soft`, at `side` pixels. Its `margin` is not compared."""

    side: int
    sharp: float
    soft: float
    margin: int
    steps: int

    def band(self, views: Grey | Floats) -> Floats:
        sharp, soft = blur(self.sharp, self.side), blur(self.soft, self.side)
        bands = np.empty((len(views), self.side, self.side), np.float32)
        for start in range(0, len(views), VIEWS_IN_BLOCK):
            block = views[start : start + VIEWS_IN_BLOCK].astype(np.float32)
            bands[start : start + VIEWS_IN_BLOCK] = filtered(block, sharp) - filtered(block, soft)
        return bands

    def inner(self, bands: Floats) -> Floats:
        inside = slice(self.margin, self.side - self.margin)
        return bands[:, inside, inside].reshape(len(bands), -1)

    def grid(self) -> Floats:
        """[2, pixels]: x and y of each compared pixel."""
        return self.inner(((np.mgrid[: self.side, : self.side][::-1] + 0.5) / self.side * 2 - 1).astype(np.float32))


COARSE = Level(SIDE // 2, sharp=1.2, soft=4, margin=1, steps=4)
FINE = Level(SIDE, sharp=0.7, soft=1.4, margin=3, steps=6)


def has_detail(views: Grey) -> NDArray[np.bool_]:
    """For each view of [..., SIDE, SIDE], whether it is more than a smooth wash."""
    flat = views.reshape(-1, SIDE, SIDE)
    detailed, drawn = np.zeros(len(flat), np.bool_), np.flatnonzero(flat.any(axis=(1, 2)))
    for start in range(0, len(drawn), VIEWS_IN_BLOCK):
        rows = drawn[start : start + VIEWS_IN_BLOCK]
        detailed[rows] = FINE.inner(FINE.band(flat[rows])).std(axis=1) >= LEAST_DETAIL
    return detailed.reshape(views.shape[:-2])


def rough_agreement(views: Grey, bands: Floats, ours: Indices, theirs: Indices, poses: Floats) -> Floats:
    """The correlation of `views[ours]` and the COARSE `bands[theirs]` once aligned. `poses` are refined in place."""
    return _refine(COARSE, _probes(COARSE, views), bands, ours, theirs, poses)


def agreement(ours: Grey, theirs: Grey, poses: Floats) -> Floats:
    """For each pair, the correlation of fine detail once aligned, with every region brought to the same contrast.

    Without that, one strong outline would make any two ships at sea agree.
    """
    probes, pairs, grid = _probes(FINE, ours), np.arange(len(ours)), FINE.grid()
    _refine(FINE, probes, FINE.band(theirs), pairs, pairs, poses)
    # Filtered once it lies over ours, or a crop and its original would be compared at two scales of detail.
    laid_over = np.empty((len(ours), SIDE * SIDE), np.float32)
    _sample_each(theirs.astype(np.float32), poses, replace(FINE, margin=0).grid(), laid_over)
    their_detail = FINE.inner(FINE.band(laid_over.reshape(theirs.shape)))
    places = poses.reshape(-1, 2, 3) @ np.vstack([grid, np.ones_like(grid[0])])
    shared = np.asarray((np.abs(places) <= 1 - EDGE * 2 / SIDE).all(axis=1))
    a, b = _evened(probes[:, -1], shared), _evened(their_detail, shared)
    # Simple pictures agree by chance more easily, so what they differ in counts for more.
    scores = 1 - (1 - np.vecdot(a, b)) * np.maximum(1, LEAST_GRAIN / ((_grain(a) + _grain(b)) / 2))
    return np.asarray(scores * (shared.mean(axis=1) >= LEAST_SHARED))


def _refine(level: Level, probes: Floats, bands: Floats, ours: Indices, theirs: Indices, poses: Floats) -> Floats:
    grid, scores = level.grid(), np.empty(len(ours), np.float32)
    _align(probes, grid, bands, ours, theirs, poses, level.steps, np.empty_like(grid[0]), scores)
    return scores


def _unit(rows: Floats) -> tuple[Floats, Floats]:
    centred = rows - rows.mean(axis=1, keepdims=True)
    lengths = np.sqrt(np.vecdot(centred, centred))[:, None].clip(1e-6)
    return centred / lengths, lengths


def _evened(rows: Floats, shared: NDArray[np.bool_]) -> Floats:
    side, (unit, _) = FINE.side - 2 * FINE.margin, _unit(rows * shared)
    local = filtered((unit * unit).reshape(-1, side, side), blur(LOCAL_WIDTH, side, side)).reshape(unit.shape)
    return _unit(unit * shared / np.sqrt(local + FAINT / side**2))[0]


def _grain(rows: Floats) -> Floats:
    """How quickly unit rows change in both directions, which grows with the number of independent patches in them."""
    squares = rows.reshape(len(rows), FINE.side - 2 * FINE.margin, -1)
    down, across = np.diff(squares, axis=1)[:, :, 1:], np.diff(squares, axis=2)[:, 1:]
    dd, aa, da = ((one * other).sum(axis=(1, 2)) for one, other in ((down, down), (across, across), (down, across)))
    return np.asarray(np.sqrt(np.maximum(dd * aa - da * da, 1e-6)))


def _probes(level: Level, views: Grey) -> Floats:
    """[n, 7, pixels]. Six rows turn what is laid over a view into a step of the pose; the last is the view itself."""
    bands, (xs, ys) = level.band(views), level.grid()
    unit, lengths = _unit(level.inner(bands))
    down, across = (
        level.inner(np.asarray(slope)) * (level.side / 2 / lengths) for slope in np.gradient(bands, axis=(1, 2))
    )
    slopes = np.stack([across * xs, across * ys, across, down * xs, down * ys, down], axis=1)
    # Brightness and contrast are free, so their directions are taken out.
    slopes -= slopes.mean(axis=2, keepdims=True) + (slopes @ unit[:, :, None]) * unit[:, None]
    curvature = slopes @ slopes.transpose(0, 2, 1) + DAMPING * np.eye(6, dtype=np.float32)
    return np.concatenate([np.linalg.inv(curvature) @ slopes, unit[:, None]], axis=1)


@vector_kernel
def _align(
    probes: Floats,
    grid: Floats,
    bands: Floats,
    ours: Indices,
    theirs: Indices,
    poses: Floats,
    steps: int,
    seen: Floats,
    scores: Floats,
) -> None:
    for pair in range(len(ours)):
        probe, pose = probes[ours[pair]], poses[pair]
        for step in range(steps + 1):
            _sample(bands[theirs[pair]], pose, grid, seen)
            total = square = gain = p0 = p1 = p2 = p3 = p4 = p5 = np.float32(0)
            for k in range(len(seen)):
                value = seen[k]
                total, square, gain = total + value, square + value * value, gain + value * probe[6, k]
                p0, p1, p2 = p0 + value * probe[0, k], p1 + value * probe[1, k], p2 + value * probe[2, k]
                p3, p4, p5 = p3 + value * probe[3, k], p4 + value * probe[4, k], p5 + value * probe[5, k]
            length = np.sqrt(np.maximum(square - total * total / len(seen), 1e-6))
            scores[pair] = gain / length
            if step < steps:
                rate = 1 / max(gain, 0.3 * length)  # views that hardly agree would otherwise leap
                for row in (0, 3):
                    x, y = pose[row] * rate, pose[row + 1] * rate
                    pose[row] -= x * p0 + y * p3
                    pose[row + 1] -= x * p1 + y * p4
                    pose[row + 2] -= x * p2 + y * p5


@vector_kernel
def _sample_each(views: Floats, poses: Floats, grid: Floats, seen: Floats) -> None:
    for pair in range(len(views)):
        _sample(views[pair], poses[pair], grid, seen[pair])


@vector_kernel
def _sample(band: Floats, pose: Floats, grid: Floats, seen: Floats) -> None:
    """Bilinear. A place beyond the edge takes the edge's value."""
    half, zero, last = np.float32(len(band) / 2), np.float32(0), np.float32(len(band) - 1.001)
    middle = half - np.float32(0.5)
    a, b, c = pose[0] * half, pose[1] * half, pose[2] * half + middle
    d, e, f = pose[3] * half, pose[4] * half, pose[5] * half + middle
    for k in range(len(seen)):
        x = min(max(a * grid[0, k] + b * grid[1, k] + c, zero), last)
        y = min(max(d * grid[0, k] + e * grid[1, k] + f, zero), last)
        i, j = np.uint32(y), np.uint32(x)  # unsigned, or numba checks each index for a minus sign
        below, beside = np.uint32(i + 1), np.uint32(j + 1)
        upper = band[i, j] + (x - np.float32(j)) * (band[i, beside] - band[i, j])
        lower = band[below, j] + (x - np.float32(j)) * (band[below, beside] - band[below, j])
        seen[k] = upper + (y - np.float32(i)) * (lower - upper)
