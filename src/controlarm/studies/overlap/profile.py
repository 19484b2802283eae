"""A profile, as conf/profile/NAME.yaml describes it."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from controlarm.fits.choice import Choice
from controlarm.leaks.detectors import NearDuplicates
from controlarm.masks.select import Caps
from controlarm.settings import Distinct, Settings, load_settings, named_file


class Fewer(Settings):
    """How many of the profile's seeds, and of each seed's masks, the secondary methods are fitted with."""

    seeds: PositiveInt
    masks: PositiveInt


class Profile(Choice):
    purpose: Literal["pilot", "exploratory", "confirmatory"]
    caps: Caps
    fit_seeds: Distinct[NonNegativeInt] = Field(min_length=1)
    selection_seeds: Distinct[NonNegativeInt] = Field(min_length=1)
    fresh_masks: bool = False
    secondary: Fewer | None = None
    margin: float = Field(gt=0, lt=1)
    sensitivity: Distinct[Literal["class_matched", "length_matched"]]
    near_duplicates: NearDuplicates = NearDuplicates()

    @model_validator(mode="after")
    def _cap_pilots_only(self) -> Self:
        if self.caps.train and self.purpose != "pilot":
            raise ValueError("caps.train evens out the arms, so no effect can be estimated; set it to null")
        return self

    @model_validator(mode="after")
    def _deal_masks_evenly(self) -> Self:
        if self.fresh_masks and len(self.selection_seeds) % len(self.fit_seeds):
            raise ValueError(
                f"fresh_masks deals the selection_seeds out to the fit_seeds, so give a multiple of "
                f"{len(self.fit_seeds)}, not {len(self.selection_seeds)}"
            )
        return self

    @property
    def budget(self) -> dict[str, Any]:
        """The primary method's design."""
        masks = len(self.selection_seeds) // (len(self.fit_seeds) if self.fresh_masks else 1)
        return {"seeds": len(self.fit_seeds), "masks": masks, "fresh_masks": self.fresh_masks}


def load_profile(name: str, root: Path = Path()) -> Profile:
    return load_settings(named_file(root / "conf/profile", name), Profile)
