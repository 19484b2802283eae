"""Nearest neighbours by cosine, the nearer of which have more say."""

from typing import Any

from pydantic import PositiveInt

from controlarm.fits.method import Training
from controlarm.fits.methods._classify import fitted

METRIC, HIGHER_IS_BETTER = "accuracy", True


def fit(train: Training, neighbours: PositiveInt = 5) -> Any:
    from sklearn.neighbors import KNeighborsClassifier

    return fitted(KNeighborsClassifier(min(neighbours, len(train.x)), weights="distance", metric="cosine"), train)


def score(model: Any, x: Any, y: Any, device: str) -> Any:
    return model.predict(x) == y.astype(str)
