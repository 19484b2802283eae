"""Match two sets of cluster centres by their geometry alone: a quadratic assignment, solved by tabu search."""

import numpy as np
from numpy.typing import NDArray

from controlarm.arrays.kernels import vector_kernel
from controlarm.arrays.rows import Doubles, Floats, Indices, Rows, as_rows, moderate
from controlarm.errors import UserError
from controlarm.provenance.streams import stream

# On real centres many short searches beat a few long ones.
STARTS = 400
STEPS_PER_CENTER = 5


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


def tabu_match(a: Doubles, b: Doubles, random: np.random.Generator) -> Indices:
    """The best order of Gram matrix `b` against `a` over many robust tabu searches (Taillard 1991)."""
    size = len(a)
    if size < 3 or not (a.any() and b.any()):
        return np.arange(size)  # every order is as good
    orders = random.permuted(np.tile(np.arange(size), (STARTS, 1)), axis=1)
    tenures = random.integers(size // 4 + 1, size + 1, size=(STARTS, STEPS_PER_CENTER * size), dtype=np.int32)
    width = -(-size // 32) * 32  # whole vectors
    padded_a, padded_b = (np.pad(m / np.abs(m).max(), ((0, 0), (0, width - size))).astype(np.float32) for m in (a, b))
    for order, tenure in zip(orders, tenures, strict=True):
        _search(padded_a, padded_b, order, tenure)
    best: Indices = max(orders, key=lambda order: float((a * b[order][:, order]).sum()))
    return best


@vector_kernel
def _search(a: Floats, b: Floats, best_order: Indices, tenures: NDArray[np.int32]) -> None:
    size, width = a.shape
    order = best_order.copy()
    cross = np.zeros((size, width), np.float32)
    banned = np.zeros((size, size), np.int32)
    for i in range(size):
        for k in range(size):
            for label in range(width):
                cross[i, label] += a[i, k] * b[order[k], label]
    deficit = 0.0
    for step in range(len(tenures)):
        top, u, v = -1e30, 0, 0
        for r in range(size):
            for s in range(r):
                p, q = order[r], order[s]
                gain = 2 * (cross[r, q] + cross[s, p] - cross[r, p] - cross[s, q])
                gain += (a[r, r] + a[s, s] - 2 * a[r, s]) * (b[p, p] + b[q, q] - 2 * b[p, q])
                if gain > top and (min(banned[r, q], banned[s, p]) <= step or gain > deficit + 1e-5):
                    top, u, v = gain, r, s
        if u == v:
            continue
        p, q = order[u], order[v]
        for i in range(size):
            for label in range(width):
                cross[i, label] -= (a[i, u] - a[i, v]) * (b[p, label] - b[q, label])
        order[u], order[v] = q, p
        banned[u, p] = banned[v, q] = step + 1 + tenures[step]
        deficit -= top
        if deficit < 0:
            deficit = 0.0
            for i in range(size):
                best_order[i] = order[i]
