"""A linear probe: one ridge regression for each label, on fixed features."""

from typing import Any

from pydantic import PositiveFloat

from controlarm.fits.method import Training
from controlarm.fits.methods._classify import fitted

METRIC, HIGHER_IS_BETTER = "accuracy", True


def fit(train: Training, penalty: PositiveFloat = 1.0) -> Any:
    from sklearn.linear_model import RidgeClassifier

    return fitted(RidgeClassifier(penalty), train)


def score(model: Any, x: Any, y: Any, device: str) -> Any:
    return model.predict(x) == y.astype(str)
