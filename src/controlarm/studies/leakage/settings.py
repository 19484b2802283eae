"""The study's settings: params.yaml, a source and a profile. docs/leakage.md explains each."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from controlarm.fits.choice import Choice
from controlarm.leaks.defaults import ALIGNED, COSINE
from controlarm.provenance.pins import Pinned
from controlarm.settings import Distinct, Settings, load_settings, named_file

NAME = "leakage"
SETS = "train", "test"

Cleaning = Literal[
    "ids", "detectors", "id", "group", "text", "edited", "contained", "bytes", "pixels", "aligned", "cosine"
]


class Params(Settings):
    source: str
    profile: str


class Reading(Settings):
    """The options of `controlarm leakage add`."""

    text: str | None = None
    id: str | None = None
    group: str | None = None
    image: str | None = None
    embedding: str | None = None
    label: str | None = None
    pair: str | None = None
    ids: str | None = None
    encoder: str | None = None
    pair_encoder: str | None = None
    image_size: int = Field(default=32, ge=8, le=1024)
    aligned: float = ALIGNED
    cosine: float = COSINE


class Made(Settings):
    """Synthetic texts with noisy labels. `leaked` is the share of test texts that the training set repeats."""

    seed: NonNegativeInt = 0
    train: int = Field(2000, ge=100, le=1_000_000)
    test: int = Field(500, ge=20, le=100_000)
    leaked: float = Field(0.3, ge=0, le=1)


class Source(Settings):
    """`sets` pins each set: its own file or folder first, then any that this points to."""

    world: Made | None = None
    sets: dict[Literal["train", "test"], list[Pinned]] = {}
    reading: Reading = Reading()

    @model_validator(mode="after")
    def _be_one_kind(self) -> Self:
        if len(self.sets) != (0 if self.world else len(SETS)):
            raise ValueError("give either world, or sets with train and test; `controlarm leakage add` writes those")
        return self


class Profile(Choice):
    purpose: Literal["pilot", "exploratory", "confirmatory"]
    methods: Distinct[str] = Field(min_length=1)
    fit_seeds: Distinct[NonNegativeInt] = Field(min_length=1)
    masks: PositiveInt = Field(ge=2)
    mask_seed: NonNegativeInt = 0
    clean_by: Distinct[Cleaning] = Field(min_length=1)
    match_classes: bool = False
    margin: PositiveFloat


@dataclass(frozen=True)
class Design:
    folder: Path
    params: Params
    source: Source
    profile: Profile

    @property
    def synthetic(self) -> bool:
        return self.source.world is not None


def load_design(folder: Path = Path()) -> Design:
    params = load_settings(folder / "params.yaml", Params)
    source = load_settings(named_file(folder / "conf/source", params.source), Source)
    return Design(folder, params, source, load_settings(named_file(folder / "conf/profile", params.profile), Profile))
