"""conf/protocol.yaml: the rules of the study, whatever its data and systems."""

import math
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from controlarm.settings import Settings, load_settings

Check = Literal["unchanged", "length", "chat", "placeholders"]


class Validation(Settings):
    checks: list[Check]
    length_ratio: tuple[PositiveFloat, PositiveFloat]
    most_characters: PositiveInt

    @model_validator(mode="after")
    def _be_in_order(self) -> Self:
        if self.length_ratio[0] >= self.length_ratio[1]:
            raise ValueError("give length_ratio as [least, most]")
        return self


class Splitting(Settings):
    seed: NonNegativeInt
    train: PositiveFloat
    val: PositiveFloat
    probe: PositiveFloat
    test: PositiveFloat
    jaccard: float = Field(gt=0, le=1)

    @model_validator(mode="after")
    def _add_up(self) -> Self:
        if not math.isclose(self.train + self.val + self.probe + self.test, 1):
            raise ValueError("train, val, probe and test must add up to 1")
        return self


class Analysis(Settings):
    seed: NonNegativeInt
    margin: float = Field(ge=0, lt=1)
    replicates: int = Field(ge=400, le=1_000_000)  # fewer cannot pass Holm's first step
    development_replicates: int = Field(ge=100, le=1_000_000)
    era_years: PositiveInt
    ambiguity_variants: list[str]


class Review(Settings):
    seed: NonNegativeInt
    raters: int = Field(ge=2, le=100)
    items: int = Field(ge=4, le=1_000)
    overlap_items: int = Field(ge=4, le=500)
    pilot_items: int = Field(ge=4, le=500)
    written_before: int
    error_items: PositiveInt
    error_labels: list[str] = Field(min_length=1)

    @model_validator(mode="after")
    def _have_plain_labels(self) -> Self:
        if parted := [label for label in self.error_labels if set(label) & set(",;")]:
            raise ValueError(f"the label {parted[0]!r} has a comma or semicolon, which part labels; word it without")
        return self


class Protocol(Settings):
    validation: Validation
    split: Splitting
    analysis: Analysis
    review: Review


def load_protocol(folder: Path = Path()) -> Protocol:
    return load_settings(folder / "conf/protocol.yaml", Protocol)
