"""What an orthogonal map reaches when it is given the pairs, and when they are shuffled. Diagnostics only."""

import numpy as np

from controlarm.align import Alignment, polar_factor, prepare
from controlarm.arrays.products import inner_products
from controlarm.arrays.rows import Doubles, Floats, Rows
from controlarm.errors import UserError
from controlarm.overlap.selection import Selection
from controlarm.provenance.streams import stream
from controlarm.retrieval.metrics import foscttm
from controlarm.retrieval.ranks import rank_partners

SHUFFLES = 10
LEAST_SOURCES = 4


def paired_ceiling(x: Floats, y: Floats, selection: Selection) -> Doubles:
    """Each clean query's FOSCTTM within its half of the validation sources, under Procrustes fitted on the other."""
    return _cross_fitted(x, y, selection, None)


def shuffled_floor(x: Floats, y: Floats, selection: Selection) -> Doubles:
    """The same with the fitting half's pairs shuffled, as the mean over several shuffles."""
    draws = [_cross_fitted(x, y, selection, stream(0, "floor", draw)) for draw in range(SHUFFLES)]
    return np.asarray(np.mean(draws, axis=0))


def map_scores(alignment: Alignment, x: Floats, y: Floats, partners: Rows) -> Doubles:
    """The FOSCTTM of each row of x, whose partner is a row of y."""
    ranks = rank_partners(alignment.transform(x), alignment.normalise_y(y), partners)
    return foscttm(ranks.higher, ranks.tied, len(y))


def _cross_fitted(x: Floats, y: Floats, selection: Selection, shuffle: np.random.Generator | None) -> Doubles:
    sources, source = np.unique(selection.queries["group"], return_inverse=True)
    if len(sources) < LEAST_SOURCES:
        raise UserError(f"the ceiling needs {LEAST_SOURCES} validation sources, not {len(sources)}; add more")
    half, queries = stream(0, "halves").permutation(len(sources))[source] % 2, selection.queries["clean"]
    scores = np.empty(len(queries))
    for held_out in np.unique(half[queries]):
        fitting, gallery = np.flatnonzero(half != held_out), np.flatnonzero(half == held_out)
        images, texts = prepare(x[fitting]), prepare(y[shuffle.permutation(fitting) if shuffle else fitting])
        weights = polar_factor(inner_products(images.rows.T.contiguous(), texts.rows.T.contiguous())).numpy()
        alignment, asked = Alignment(weights, images.mean, texts.mean), half[queries] == held_out
        scores[asked] = map_scores(alignment, x[queries[asked]], y[gallery], np.searchsorted(gallery, queries[asked]))
    return scores
