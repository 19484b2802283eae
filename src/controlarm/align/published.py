"""The solvers of the method's own code, for cross-checks and as the benchmarks' baseline."""

import ctypes
import itertools
from importlib.util import find_spec

import numpy as np
import torch

from controlarm.arrays.rows import Doubles, Floats, Indices
from controlarm.errors import UserError


def require_published_solvers() -> None:
    if not (find_spec("sklearn") and find_spec("pylibmgm")):
        raise UserError("The published solvers need scikit-learn and pylibmgm: pip install 'controlarm[reference]'.")


def sklearn_kmeans(rows: Floats, clusters: int, random: np.random.Generator) -> Floats:
    from sklearn.cluster import KMeans
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1):  # as the method's code does: several threads add their sums in any order
        centers: Floats = KMeans(clusters, random_state=int(random.integers(2**31))).fit(rows).cluster_centers_
    return centers


def mpopt_match(a: Doubles, b: Doubles, random: np.random.Generator, affinity: Doubles | None = None) -> Indices:
    """The order that MPOpt finds for the objective of `tabu_match`."""
    import pylibmgm

    size = len(a)
    nodes = range(size)
    # MPOpt minimises and may leave nodes unmatched, so every cost is shifted below zero.
    unary = -np.outer(a.diagonal(), b.diagonal()) - (0 if affinity is None else 2 * affinity)
    pairwise = -2 * np.einsum("ik,jl->ijkl", a, b)
    shift = max(unary.max(), pairwise.max(), 0) + 1
    graphs = pylibmgm.Graph(0, size), pylibmgm.Graph(1, size)
    model = pylibmgm.GmModel(*graphs, size**2, (size * (size - 1)) ** 2 // 2)
    for i, j in itertools.product(nodes, nodes):
        model.add_assignment(i, j, unary[i, j] - shift)
    for i, k in itertools.combinations(nodes, 2):
        costs = (pairwise[i, :, k] - shift).tolist()
        for j, m in itertools.permutations(nodes, 2):
            model.add_edge(i, j, k, m, costs[j][m])
    pylibmgm.QAPSolver.libmpopt_seed = seed = int(random.integers(1, 2**31))
    ctypes.CDLL(None).srand(seed)  # a part of MPOpt shuffles with the C library's generator, which it never seeds
    solver = pylibmgm.QAPSolver(model)
    solver.run_settings.batch_size = 100
    solver.run_settings.greedy_generations = 10
    solver.stopping_criteria.p = 0.1
    solver.stopping_criteria.k = 100
    solver.stopping_criteria.max_batches = 1000
    order = np.array(solver.run().labeling())
    if sorted(order) != list(nodes):
        raise RuntimeError("MPOpt left a centre unmatched")
    return order


def scipy_assignment(
    queries: torch.Tensor, keys: torch.Tensor, key_ids: Indices | None = None
) -> tuple[Indices, Indices]:
    """SciPy's assignment in float64. It starts afresh each time, so it has no use for `key_ids`."""
    from scipy.optimize import linear_sum_assignment

    rows, columns = linear_sum_assignment((queries @ keys.T).cpu().numpy(), maximize=True)
    return rows, columns
