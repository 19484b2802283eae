"""What an encoder can do with held-out texts, whatever becomes of its alignment.

Each held-out source gives two texts. Both tests ask what the first says about the second, so that an encoder gains
nothing by merely keeping its input.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from controlarm.retrieval.metrics import summarise
from controlarm.retrieval.ranks import rank_partners

RIDGE = 0.01  # of the mean variance of a feature
FOLDS = 5


def competence(first: NDArray[np.float32], second: NDArray[np.float32], labels: NDArray[np.int64]) -> dict[str, Any]:
    """Retrieval of each second text by its first, and a probe for its category. A label of -1 is no category."""
    centre = np.concatenate([first, second]).mean(axis=0)
    queries, gallery = ((side - centre) / _lengths(side - centre) for side in (first, second))
    ranks = rank_partners(queries, gallery, np.arange(len(first)))
    retrieval = summarise(ranks.higher, ranks.tied, len(second))
    labelled = labels >= 0
    return {
        "sibling_foscttm": retrieval["foscttm"],
        "sibling_recall_at_10": retrieval["recall_at_10"],
        "category_accuracy": probe_accuracy(first[labelled], labels[labelled]),
    }


def probe_accuracy(features: NDArray[np.float32], labels: NDArray[np.int64]) -> float | None:
    """Of ridge regression on indicators of the labels, cross-validated. None if there is nothing to tell apart."""
    names, classes = np.unique(labels, return_inverse=True)
    if len(names) < 2 or len(labels) < 2 * FOLDS:
        return None
    values, indicators, fold = features.astype(np.float64), np.eye(len(names))[classes], np.arange(len(labels)) % FOLDS
    right = 0
    for tested in range(FOLDS):
        x, y = values[fold != tested], indicators[fold != tested]
        centre = x.mean(axis=0)
        scatter = (x - centre).T @ (x - centre)
        ridge = RIDGE * scatter.diagonal().mean() * np.eye(len(scatter))
        weights = np.linalg.lstsq(scatter + ridge, (x - centre).T @ y)[0]
        guesses = ((values[fold == tested] - centre) @ weights + y.mean(axis=0)).argmax(axis=1)
        right += int((guesses == classes[fold == tested]).sum())
    return right / len(labels)


def _lengths(rows: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.asarray(np.linalg.norm(rows, axis=1, keepdims=True).clip(min=np.finfo(np.float32).tiny))
