"""Retrieval metrics from each query's count of items above its partner (`higher`) and equal to it (`tied`)."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from controlarm.errors import UserError

RECALL_AT = (1, 5, 10)


def midrank(higher: ArrayLike, tied: ArrayLike) -> NDArray[np.float64]:
    """The partner's rank from 1, in the middle of its tie block."""
    return 1 + np.asarray(higher, np.float64) + np.asarray(tied, np.float64) / 2


def foscttm(higher: ArrayLike, tied: ArrayLike, gallery_size: int) -> NDArray[np.float64]:
    """Per query, the fraction of other items closer than the true match, with half credit for ties. Chance is 0.5."""
    if gallery_size < 2:
        raise UserError(f"FOSCTTM needs a gallery of at least 2 items, not {gallery_size}.")
    return (midrank(higher, tied) - 1) / (gallery_size - 1)


def recall_at(higher: ArrayLike, tied: ArrayLike, k: int) -> NDArray[np.float64]:
    """Per query, the chance that the partner is among the first k when ties are broken at random."""
    return np.clip((k - np.asarray(higher, np.float64)) / (np.asarray(tied, np.float64) + 1), 0, 1)


def summarise(higher: ArrayLike, tied: ArrayLike, gallery_size: int) -> dict[str, float | None]:
    """The number of queries and their mean metrics, which are None where there are no queries."""
    ranks = midrank(higher, tied)
    names = ("foscttm", *(f"recall_at_{k}" for k in RECALL_AT), "mean_rank", "median_rank")
    if not ranks.size:
        return {"queries": 0, **dict.fromkeys(names)}
    recalls = (recall_at(higher, tied, k).mean() for k in RECALL_AT)
    values = (foscttm(higher, tied, gallery_size).mean(), *recalls, ranks.mean(), np.median(ranks))
    return {"queries": ranks.size, **dict(zip(names, map(float, values), strict=True))}
