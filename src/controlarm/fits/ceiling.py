"""What an orthogonal map reaches when it is given the pairs, and when they are shuffled. Diagnostics only."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from controlarm.align import polar_factor, prepare
from controlarm.align.sides import normalise
from controlarm.arrays.products import full_precision, inner_products
from controlarm.arrays.rows import Doubles, Floats, Indices, Rows
from controlarm.arrays.threads import in_threads
from controlarm.masks.selection import Selection
from controlarm.provenance.streams import stream
from controlarm.retrieval.metrics import foscttm
from controlarm.retrieval.ranks import rank_partners

# Shuffled maps differ far more than samples of queries do, so the floor spends its time on maps.
SHUFFLES, QUERIES_A_SHUFFLE = 20, 256
LEAST_SPREAD = 1e-5  # of the largest; any less is rounding


@dataclass(frozen=True, eq=False)
class _Half:
    """Prepared rows: the pairs to fit on, as columns, and the other half. `asked` marks its clean queries."""

    images: torch.Tensor
    texts: torch.Tensor
    queries: torch.Tensor
    gallery: torch.Tensor
    partners: Indices
    asked: NDArray[np.bool_]

    def scores(self, texts: torch.Tensor, chosen: Indices | slice = slice(None)) -> Doubles:
        """Of the `chosen` queries, under the Procrustes map from the images to these texts."""
        weights = polar_factor(inner_products(texts, self.images))
        return partner_scores(inner_products(self.queries[chosen], weights), self.gallery, self.partners[chosen])

    def shuffled(self, random: np.random.Generator) -> float:
        """Rows that were centred and then scaled to unit length have a small mean again. The product of the two sides'
        means would be in every shuffle's cross-covariance, and true pairs share that direction, so it is taken out."""
        texts = self.texts[:, random.permutation(self.texts.shape[1])].contiguous()
        texts -= texts.mean(dim=1, keepdim=True)
        return float(self.scores(texts, random.permutation(len(self.queries))[:QUERIES_A_SHUFFLE]).mean())


def paired_ceiling(x: Floats, y: Floats, selection: Selection) -> Doubles:
    """Each clean query's FOSCTTM within its half of the validation sources, under Procrustes fitted on the other."""
    scores = np.empty(len(selection.queries["clean"]))
    for half in _halves(x, y, selection):
        scores[half.asked] = half.scores(half.texts)
    return scores


def shuffled_floor(x: Floats, y: Floats, selection: Selection, random: np.random.Generator) -> Doubles:
    """The mean FOSCTTM of each of several maps, fitted as the ceiling's are but on shuffled pairs."""
    with full_precision(torch.device("cpu")):
        return np.concatenate([in_threads(half.shuffled, random.spawn(SHUFFLES)) for half in _halves(x, y, selection)])


def partner_scores(queries: torch.Tensor, gallery: torch.Tensor, partners: Rows) -> Doubles:
    """The FOSCTTM of each query, whose partner is a row of the gallery."""
    ranks = rank_partners(queries, gallery, partners)
    return foscttm(ranks.higher, ranks.tied, len(gallery))


def _halves(x: Floats, y: Floats, selection: Selection) -> Iterator[_Half]:
    sources, source = np.unique(selection.queries["group"], return_inverse=True)
    half, clean = stream(0, "halves").permutation(len(sources))[source] % 2, selection.queries["clean"]
    for held_out in np.unique(half[clean]):
        gallery, asked = np.flatnonzero(half == held_out), half[clean] == held_out
        images, queries = _prepared(x[half != held_out], x[clean[asked]])
        texts, items = _prepared(y[half != held_out], y[gallery])
        yield _Half(images, texts, queries, items, np.searchsorted(gallery, clean[asked]), asked)


def _prepared(fitting: Floats, held_out: Floats) -> tuple[torch.Tensor, torch.Tensor]:
    """Fewer pairs than dimensions say nothing of the rest of the space, which a map would turn at random: it goes."""
    side = prepare(fitting)
    columns, others = side.rows.T, normalise(held_out, "rows", side.mean, "cpu")
    if len(fitting) < len(columns):
        directions, spreads, _ = torch.linalg.svd(columns, full_matrices=False)
        basis = directions.T[spreads >= LEAST_SPREAD * spreads[0]].contiguous()
        columns, others = inner_products(basis, side.rows), inner_products(others, basis)
    return columns.contiguous(), others
