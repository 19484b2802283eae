"""The study's settings, and the encoders that they call for."""

import itertools
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from controlarm.fits.choice import OneChoice
from controlarm.masks.select import Caps
from controlarm.settings import Settings, load_settings, named_file
from controlarm.training.recipe import Recipe
from controlarm.training.shape import Shape

NAME = "pretraining"
OBJECTIVES = ("masked", "causal")
CORPORA = ("a", "b")


class Params(Settings):
    source: str
    corpus: str
    profile: str


class Split(Settings):
    """Sources kept out of training: for each corpus's validation loss, and for the tests of competence."""

    seed: NonNegativeInt
    validation_sources: PositiveInt
    held_out_sources: int = Field(ge=10)
    most_words: PositiveInt | None


class Tokens(Settings):
    vocabulary: int = Field(gt=0, le=2**16)
    longest: int = Field(ge=4)


class Profile(OneChoice):
    purpose: Literal["pilot", "exploratory", "confirmatory"]
    split: Split
    tokens: Tokens
    encoder: Shape
    training: Recipe
    masked_share: float = Field(gt=0, lt=1)
    pretraining_seeds: list[NonNegativeInt]
    caps: Caps
    fit_seeds: list[NonNegativeInt]

    @model_validator(mode="after")
    def _be_a_matched_factorial(self) -> Self:
        for name in "pretraining_seeds", "fit_seeds":
            if not 2 <= len(set(seeds := getattr(self, name))) == len(seeds):
                raise ValueError(f"{name} must list two or more different seeds, or their variance is unknown")
        if self.training.patience < (validations := -(-self.training.steps // self.training.validate_every)):
            raise ValueError(f"an early stop would unmatch the compute; set training.patience to {validations}")
        if self.training.batch_tokens < self.tokens.longest:
            raise ValueError("training.batch_tokens must be at least tokens.longest")
        return self


@dataclass(frozen=True)
class Member:
    """One encoder of the factorial."""

    objective: str
    corpus: str
    seed: int

    @property
    def name(self) -> str:
        return f"{self.objective}-{self.corpus}-{self.seed}"

    def fit_name(self, fit_seed: int) -> str:
        return f"{self.name}/seed-{fit_seed}"


def members(profile: Profile) -> list[Member]:
    return [Member(*levels) for levels in itertools.product(OBJECTIVES, CORPORA, profile.pretraining_seeds)]


def load_profile(name: str, study: Path = Path()) -> Profile:
    return load_settings(named_file(study / "conf/profile", name), Profile)


def load_params(study: Path = Path()) -> Params:
    return load_settings(study / "params.yaml", Params)
