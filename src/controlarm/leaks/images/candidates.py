"""For each view, the others that are worth aligning with it: the nearest by their lowest frequencies, in any pose.

A pose is the affine map [[a, b, c], [d, e, f]] from places in our view to places in theirs. Both run from -1 to 1.
"""

import numpy as np
from numpy.typing import NDArray

from controlarm.arrays.kernels import kernel, vector_kernel
from controlarm.leaks.images.views import SIDE, Floats, Grey

FREQUENCIES = 7
VIEWS_IN_BLOCK, OURS_IN_TILE, THEIRS_IN_TILE = 4096, 16, 1024
# A pose other than the plain or the mirrored one is rarer, so it must fit better to be chosen.
RARE = 0.95
TURNS = [(-1, 0, 0, -1), (1, 0, 0, -1), (0, 1, 1, 0), (0, -1, 1, 0), (0, 1, -1, 0), (0, -1, -1, 0)]
CROPS = [(x, 0, 0, y) for z in (0.8, 1.25) for x, y in ((z, z), (z, 1), (1, z))]
POSES = np.array([(a, b, 0, d, e, 0) for a, b, d, e in [(1, 0, 0, 1), (-1, 0, 0, 1), *TURNS, *CROPS]], np.float32)
WEIGHTS = [1, 1, *[RARE] * (len(POSES) - 2)]

Indices = NDArray[np.int64]


def describe(views: Grey) -> Floats:
    """[n, width]: what `nearest` searches."""
    blocks = np.split(views, range(VIEWS_IN_BLOCK, len(views), VIEWS_IN_BLOCK))
    return np.concatenate([_describe(block, _BASES[0], 1) for block in blocks])


def nearest(views: Grey, described: Floats, count: int) -> tuple[Indices, Floats]:
    """[n, count] rows of `described` for each view, and [n, count, 6] the pose in which each fits best."""
    ours = np.stack([_describe(views, *pose) for pose in zip(_BASES, WEIGHTS, strict=True)], axis=1)
    heaps, best = np.full((len(views), count), np.iinfo(np.int64).min), np.empty(THEIRS_IN_TILE, np.float32)
    for start in range(0, len(described), THEIRS_IN_TILE):
        theirs = np.ascontiguousarray(described[start : start + THEIRS_IN_TILE].T)
        for row in range(0, len(views), OURS_IN_TILE):
            tile = ours[row : row + OURS_IN_TILE]
            products = (tile.reshape(-1, tile.shape[2]) @ theirs).reshape(len(tile), len(POSES), -1)
            _keep_nearest(products, start, heaps[row : row + OURS_IN_TILE], best)
    rows = heaps & 0xFFFFFFFF
    return rows, POSES[(described[rows] @ ours.transpose(0, 2, 1)).argmax(axis=2)]


def _basis(pose: Floats) -> Floats:
    """[pixels, width]: cosines under a window, laid over the other view and weighted to even out their strength."""
    ys, xs = (np.mgrid[:SIDE, :SIDE].reshape(2, -1) + 0.5) / SIDE * 2 - 1
    places = (pose.reshape(2, 3) @ [xs, ys, np.ones_like(xs)] + 1) / 2
    window = (np.sin(np.pi * places.clip(0, 1)).round(9) ** 0.25).prod(axis=0)
    pairs = [(i, j) for i in range(FREQUENCIES) for j in range(FREQUENCIES) if 0 < np.hypot(i, j) < FREQUENCIES - 0.5]
    waves = np.array([np.hypot(i, j) * np.cos(np.pi * i * places[0]) * np.cos(np.pi * j * places[1]) for i, j in pairs])
    waves -= np.average(waves, axis=1, weights=window)[:, None]  # so that brightness does not count
    return np.ascontiguousarray((waves * window).T, np.float32)


_BASES = [_basis(pose) for pose in POSES]


def _describe(views: Grey, basis: Floats, weight: float) -> Floats:
    """In whole numbers, whose products are exact in any order of summation."""
    strengths = views.reshape(len(views), -1).astype(np.float32) @ basis
    evened = np.sign(strengths) * np.sqrt(np.abs(strengths))
    lengths = np.linalg.norm(evened, axis=1, keepdims=True).clip(1e-6)
    return np.asarray(np.rint(evened * (255 * weight / lengths)), np.float32)


@vector_kernel
def _keep_nearest(products: Floats, start: int, heaps: Indices, best: Floats) -> None:
    """Each heap holds a product in its entries' upper halves, and the row that gave it in their lower."""
    for i in range(products.shape[0]):
        for j in range(products.shape[2]):
            best[j] = products[i, 0, j]
        for pose in range(1, products.shape[1]):
            for j in range(products.shape[2]):
                best[j] = max(best[j], products[i, pose, j])
        least = np.float32(heaps[i, 0] >> 32)
        for j in range(products.shape[2]):
            if best[j] > least:
                _replace_least(heaps[i], np.int64(best[j]) << 32 | start + j)
                least = np.float32(heaps[i, 0] >> 32)


@kernel
def _replace_least(heap: Indices, entry: np.int64) -> None:
    at = 0
    while 2 * at + 1 < len(heap):
        child = 2 * at + 1
        if child + 1 < len(heap) and heap[child + 1] < heap[child]:
            child += 1
        if heap[child] >= entry:
            break
        heap[at], at = heap[child], child
    heap[at] = entry
