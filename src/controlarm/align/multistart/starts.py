"""Where a search begins: many quick matchings of cluster centres, and the maps that groups of them agree on."""

import numpy as np
import torch
from torch.nn.functional import normalize

from controlarm.align.centers import centred_gram, tabu_match
from controlarm.align.kmeans import kmeans
from controlarm.align.multistart.orthogonal import orthogonalised
from controlarm.align.multistart.plan import Starts
from controlarm.align.multistart.views import Components, View, on_device
from controlarm.arrays.rows import Floats, Indices
from controlarm.arrays.threads import in_threads

MEAN_SHIFTS = 3


def starting_maps(x: Components, y: Components, plan: Starts, home: View, random: np.random.Generator) -> torch.Tensor:
    """Maps in the view `home`.

    A single matching is mostly wrong, but matchings are wrong in different ways and right in the same way. So each
    start is the mean of a matching's nearest neighbours (mean shift); one more is the mean of all.
    """
    votes = torch.cat([_matchings(x, y, plan, view, home, random) for view in plan.views])
    directions = normalize(votes.flatten(1))
    modes = directions[on_device(random.permutation(len(votes))[: plan.modes], votes)]
    for _ in range(MEAN_SHIFTS):
        nearness = modes @ directions.T
        nearest = nearness >= nearness.topk(plan.neighbours).values[:, -1:]
        modes = normalize(nearest.float() @ directions)
    return orthogonalised(torch.cat([votes.mean(0, keepdim=True), modes.unflatten(1, votes.shape[1:])]))


def _matchings(
    x: Components, y: Components, plan: Starts, view: View, home: View, random: np.random.Generator
) -> torch.Tensor:
    """The cross-covariance in `home` of centres that were found and matched in `view`, as in the paper's restarts."""
    clusters = min(plan.clusters, len(x.rows), len(y.rows))
    (a, a_home), (b, b_home) = (_clusterings(side, clusters, plan, view, home, random) for side in (x, y))
    a_grams, b_grams = ([centred_gram(centres) for centres in side] for side in (a, b))
    known = (x.seen(plan.geometry, x.known).T @ y.seen(plan.geometry, y.known)).cpu().double().numpy()
    pulls = (a - a.mean(1, keepdims=True)) @ known  # each known pair counts as one more centre, whose partner is fixed
    left = np.tile(np.arange(plan.clusterings), plan.pairings)
    right = (left + np.arange(len(left)) // plan.clusterings) % plan.clusterings

    def match(job: tuple[int, int, np.random.Generator]) -> Indices:
        i, j, own = job
        affinity = pulls[i] @ (b[j] - b[j].mean(0)).T if len(x.known) else None
        return tabu_match(a_grams[i], b_grams[j], own, affinity, plan.tabu_searches)

    orders = np.stack(in_threads(match, list(zip(left, right, random.spawn(len(left)), strict=True))))
    return on_device(a_home[left], x.rows).mT @ on_device(b_home[right[:, None], orders], y.rows)


def _clusterings(
    side: Components, clusters: int, plan: Starts, view: View, home: View, random: np.random.Generator
) -> tuple[Floats, Floats]:
    """Centres [clusterings, clusters, width] in `view`, and the means of the same rows in `home`."""
    ids = side.draw(plan.rows * plan.clusterings)
    seen = side.seen(view, ids).cpu().numpy()
    others = torch.cat([side.seen(plan.geometry, ids), side.seen(home, ids)], 1).cpu().numpy()

    def cluster(own: np.random.Generator) -> Floats:
        batch = own.choice(len(ids), min(plan.rows, len(ids)), replace=False)
        rows = seen[batch]
        centres = kmeans(rows, clusters, own)
        labels = (torch.from_numpy(rows) @ torch.from_numpy(centres).T).numpy() - np.square(centres).sum(1) / 2
        members = torch.from_numpy(labels.argmax(1) == np.arange(clusters)[:, None]).float()
        return (normalize(members, p=1) @ torch.from_numpy(others[batch])).numpy()

    means = np.stack(in_threads(cluster, random.spawn(plan.clusterings)))
    return means[..., : plan.geometry.width], means[..., plan.geometry.width :]
