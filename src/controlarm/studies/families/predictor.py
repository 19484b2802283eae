"""Does CKA predict a crossing's score when both of its families are held out?"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

LEAST_TRAINING_CROSSINGS = 3


@dataclass(frozen=True)
class Point:
    crossing: str
    vision_family: str
    language_family: str
    cka: float
    foscttm: float


@dataclass(frozen=True)
class Prediction:
    """From a line through the crossings that share neither family with this one, and from their mean alone."""

    crossing: str
    trained_on: int
    observed: float
    from_cka: float
    from_mean: float


def predict_held_out(points: Sequence[Point]) -> list[Prediction]:
    """One for each point, or none at all if any has too few others: scoring only the easy ones would be a choice."""
    predictions = []
    for point in points:
        others = [
            each
            for each in points
            if each.vision_family != point.vision_family and each.language_family != point.language_family
        ]
        cka, scores = [each.cka for each in others], [each.foscttm for each in others]
        if len(set(cka)) < LEAST_TRAINING_CROSSINGS:
            return []
        predicted = float(np.clip(np.polyval(np.polyfit(cka, scores, 1), point.cka), 0, 1))
        predictions.append(Prediction(point.crossing, len(others), point.foscttm, predicted, float(np.mean(scores))))
    return predictions
