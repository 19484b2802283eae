"""Scores that were computed elsewhere. The study hands them in as the test items."""

from typing import Any

from controlarm.fits.method import Training


def fit(train: Training, metric: str, higher_is_better: bool, chance: float | None = None, model: str = "") -> None:
    """`model` describes what was trained, for the plan and the report."""


def score(model: None, x: Any, y: Any, device: str) -> Any:
    return x


def metric(metric: str, higher_is_better: bool, chance: float | None, model: str) -> tuple[str, bool, float | None]:
    return metric, higher_is_better, chance
