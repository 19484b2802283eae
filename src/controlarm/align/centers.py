"""Match two sets of cluster centres by their geometry alone: a quadratic assignment, solved by tabu search."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from controlarm.arrays.kernels import sortable, vector_kernel
from controlarm.arrays.rows import Doubles, Floats, Indices, Rows, as_rows, moderate
from controlarm.errors import UserError
from controlarm.provenance.streams import stream

# On real centres many short searches beat a few long ones, and restarts near the best orders beat random ones.
SEARCHES = (300, 60, 60, 60, 60, 60, 60)  # in each generation
STEPS_PER_CENTER = 3
PARENTS = 30

_NEVER = np.float32(-1e30)
_NOISE = np.float32(1e-4)  # rounding must not make a return to the best order look like a record


def match_centers(a: Rows, b: Rows, seed: int = 0) -> Indices:
    """The order for which `b[order[i]]` is the partner of `a[i]`, with the largest linear CKA that the search finds.

    It maximises trace(K_a P K_b P') over permutations P, for the centred Gram matrices K. Widths may differ.
    """
    left, right = (moderate(as_rows(rows, name).cpu().double()).numpy() for rows, name in ((a, "a"), (b, "b")))
    if len(left) != len(right):
        raise UserError(f"a has {len(left)} centres and b has {len(right)}; give the same number of each.")
    return tabu_match(centred_gram(left), centred_gram(right), stream(seed, "centre matching"))


def centred_gram(centers: Floats | Doubles) -> Doubles:
    centred = centers - centers.mean(axis=0, dtype=np.float64)
    gram: Doubles = np.einsum("ik,jk->ij", centred, centred)  # too small to wake BLAS's threads for
    return gram


def anchored_grams(a: Floats, b: Floats, a_known: Floats, b_known: Floats) -> tuple[Doubles, Doubles, Doubles]:
    """The two Gram matrices and the `affinity` with which a matching of centres has the largest CKA, when row i of
    `a_known` and of `b_known` stand beside the centres as fixed partners and are centred with them."""
    grams, to_known = [], []
    for centers, known in ((a, a_known), (b, b_known)):
        rows = np.concatenate([centers, known], dtype=np.float64)
        rows -= rows.mean(axis=0)
        products = np.einsum("ik,jk->ij", rows[: len(centers)], rows)
        grams.append(products[:, : len(centers)])
        to_known.append(products[:, len(centers) :])
    return grams[0], grams[1], np.einsum("ik,jk->ij", *to_known)


def tabu_match(
    a: Doubles,
    b: Doubles,
    random: np.random.Generator,
    affinity: Doubles | None = None,
    generations: tuple[int, ...] = SEARCHES,
) -> Indices:
    """The best order of Gram matrix `b` against `a` over many robust tabu searches (Taillard 1991).

    The objective is the sum of `a[i, k] * b[order[i], order[k]]`, and twice that of `affinity[i, order[i]]`.
    """
    size = len(a)
    if size < (3 if affinity is None else 2) or not (a.any() and b.any()):
        return np.arange(size)  # every order is as good
    linear = np.zeros_like(a) if affinity is None else affinity

    def objectives_of(orders: Indices) -> Doubles:
        found: Doubles = (a * b[orders[:, :, None], orders[:, None, :]]).sum(axis=(1, 2))
        found += 2 * linear[np.arange(size), orders].sum(axis=1)
        return found

    geometries, walk = (_geometry(a), _geometry(b)), _new_walk(size, linear / np.abs(a).max() / np.abs(b).max())
    parents = np.arange(size)[None]
    objectives = objectives_of(parents)
    for generation, searches in enumerate(generations):
        orders = _shuffled(parents[random.integers(len(parents), size=searches)], 0.5 if generation else 1, random)
        tenures = random.integers(size - size // 6, 2 * size, (searches, STEPS_PER_CENTER * size), np.int32)
        _search(*geometries, orders, tenures, walk)
        objectives, ascending = np.unique(np.append(objectives, objectives_of(orders)), return_index=True)
        parents, objectives = np.concatenate([parents, orders])[ascending[-PARENTS:]], objectives[-PARENTS:]
    best: Indices = parents[-1]
    return best


def _shuffled(orders: Indices, share: float, random: np.random.Generator) -> Indices:
    """Each order, with about this share of its places shuffled among themselves."""
    stays = random.random(orders.shape) >= share
    sources = np.where(stays, 1, random.random(orders.shape)).argsort(axis=1, kind="stable")
    shuffled = np.empty_like(orders)
    np.put_along_axis(shuffled, stays.argsort(axis=1, kind="stable"), np.take_along_axis(orders, sources, 1), 1)
    return shuffled


class Geometry(NamedTuple):
    gram: Floats
    apart: Floats  # squared distances


class Walk(NamedTuple):
    """The state of one search. Centre i of a has the partner `order[i]` in b."""

    order: Indices
    affinity: Floats
    cross: Floats  # [i, j]: their affinity, and the sum over k of a.gram[i, k] * b.gram[order[k], j]
    gains: Floats  # [i, k]: what swapping the partners of i and k adds to the objective
    bans: Floats  # [i, k]: the step from which that swap is allowed
    left: Floats  # [i, j]: the step from which i may return to partner j
    a_change: Floats
    b_change: Floats


def _padded(matrix: Doubles) -> Floats:
    """Rows that fill whole vectors."""
    return np.pad(matrix, ((0, 0), (0, -len(matrix) % 32))).astype(np.float32)


def _geometry(gram: Doubles) -> Geometry:
    gram = gram / np.abs(gram).max()
    return Geometry(_padded(gram), _padded(gram.diagonal()[:, None] + gram.diagonal() - 2 * gram))


def _new_walk(size: int, affinity: Doubles | None = None) -> Walk:
    cross, gains, bans, left = (_padded(np.full((size, size), 0.0)) for _ in range(4))
    gains += _NEVER  # stays so on the diagonal and in the padding
    own = np.zeros_like(cross) if affinity is None else _padded(affinity)
    return Walk(np.arange(size), own, cross, gains, bans, left, np.zeros_like(cross[0]), np.zeros_like(cross[0]))


@vector_kernel
def _search(a: Geometry, b: Geometry, orders: Indices, tenures: NDArray[np.int32], walk: Walk) -> None:
    """Replace each starting order by the best that a walk from it passes. Each step makes the best allowed swap."""
    order, (size, width) = walk.order, walk.gains.shape
    for start in range(len(orders)):
        for i in range(size):
            order[i] = orders[start, i]
        _begin(a, b, walk)
        deficit = np.float32(0)  # below the best so far
        for step in range(tenures.shape[1]):
            pair = _best_swap(walk, np.float32(step), deficit + _NOISE)
            u, v = pair // width, pair % width
            deficit -= walk.gains[u, v]
            walk.left[u, order[u]] = walk.left[v, order[v]] = step + 1 + tenures[start, step]
            _swap(a, b, walk, u, v)
            if deficit < 0:
                deficit = np.float32(0)
                for i in range(size):
                    orders[start, i] = order[i]


@vector_kernel
def _begin(a: Geometry, b: Geometry, walk: Walk) -> None:
    size, width = walk.cross.shape
    for i in range(size):
        for j in range(width):
            walk.cross[i, j], walk.left[i, j] = walk.affinity[i, j], 0
        for k in range(size):
            factor, partner = a.gram[i, k], walk.order[k]
            for j in range(width):
                walk.cross[i, j] += factor * b.gram[partner, j]
    for i in range(size):
        _price_swaps(a, b, walk, i)


@vector_kernel
def _price_swaps(a: Geometry, b: Geometry, walk: Walk, i: int) -> None:
    """Compute afresh the gain and the ban of each swap that involves centre i."""
    cross, mine = walk.cross, np.uint64(walk.order[i])
    for k in range(len(walk.order)):
        theirs = np.uint64(walk.order[k])
        change = cross[i, theirs] + cross[k, mine] - cross[i, mine] - cross[k, theirs]
        walk.gains[i, k] = walk.gains[k, i] = change + change + a.apart[i, k] * b.apart[mine, theirs]
        walk.bans[i, k] = walk.bans[k, i] = min(walk.left[i, theirs], walk.left[k, mine])
    walk.gains[i, i] = _NEVER


@vector_kernel
def _swap(a: Geometry, b: Geometry, walk: Walk, u: int, v: int) -> None:
    """Swap the partners of u and v. The gain of a swap of two other centres changes by one product."""
    order, a_change, b_change = walk.order, walk.a_change, walk.b_change
    size, width = walk.cross.shape
    p, q = order[u], order[v]
    for j in range(width):
        a_change[j], b_change[j] = a.gram[u, j] - a.gram[v, j], b.gram[p, j] - b.gram[q, j]
    for i in range(size):
        factor = a_change[i]
        for j in range(width):
            walk.cross[i, j] -= factor * b_change[j]
    for k in range(size):
        b_change[k] = np.float32(2) * (b.gram[p, order[k]] - b.gram[q, order[k]])
    for i in range(size):
        a_own, b_own = a_change[i], b_change[i]
        for k in range(width):
            walk.gains[i, k] += (a_own - a_change[k]) * (b_own - b_change[k])
    order[u], order[v] = q, p
    _price_swaps(a, b, walk, u)
    _price_swaps(a, b, walk, v)


@vector_kernel
def _best_swap(walk: Walk, step: np.float32, record: np.float32) -> int:
    """The flat index of the largest gain that is allowed at this step or would set a record; 1 if there is none."""
    gains, bans = walk.gains.flat, walk.bans.flat
    best = (np.int64(sortable(_NEVER)) + 1 << 32) + 1
    for pair in range(walk.gains.size):
        allowed = (bans[pair] <= step) | (gains[pair] > record)
        best = max(best, np.int64(sortable(gains[pair] if allowed else _NEVER)) << 32 | pair)
    return int(best & 0xFFFFFFFF)
