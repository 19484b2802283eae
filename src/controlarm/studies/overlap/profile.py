"""A profile, as conf/profile/NAME.yaml describes it."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, NonNegativeInt, model_validator

from controlarm.fits.choice import Choice
from controlarm.leaks.detectors import NearDuplicates
from controlarm.masks.select import Caps
from controlarm.settings import Distinct, load_settings, named_file


class Profile(Choice):
    purpose: Literal["pilot", "exploratory", "confirmatory"]
    caps: Caps
    fit_seeds: Distinct[NonNegativeInt] = Field(min_length=1)
    selection_seeds: Distinct[NonNegativeInt] = Field(min_length=1)
    margin: float = Field(gt=0, lt=1)
    sensitivity: Distinct[Literal["class_matched", "length_matched"]]
    near_duplicates: NearDuplicates = NearDuplicates()

    @model_validator(mode="after")
    def _cap_pilots_only(self) -> Self:
        if self.caps.train and self.purpose != "pilot":
            raise ValueError("caps.train evens out the arms, so no effect can be estimated; set it to null")
        return self


def load_profile(name: str, root: Path = Path()) -> Profile:
    return load_settings(named_file(root / "conf/profile", name), Profile)
