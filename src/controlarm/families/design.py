"""The study's settings: params.yaml, the profile, the source and the panel."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import Field, NonNegativeInt, PositiveInt, field_validator

from controlarm.families.panel import Panel, load_panel
from controlarm.overlap.profile import AlignerSettings, Caps
from controlarm.provenance.site import project_root
from controlarm.settings import Settings, load_settings, named_file
from controlarm.sources.settings import Source, load_source

Shift = Literal["frequencies", "missing_images", "missing_texts"]


class Params(Settings):
    source: str
    profile: str


class Profile(Settings):
    """docs/families.md explains each setting."""

    purpose: Literal["exploratory", "confirmatory"]
    aligner: AlignerSettings
    caps: Caps
    fit_seeds: list[NonNegativeInt] = Field(min_length=1)
    aligned_below: float = Field(gt=0, lt=0.5)
    components: list[PositiveInt]
    shifts: list[Shift]

    @field_validator("fit_seeds", "components", "shifts")
    @classmethod
    def _be_distinct(cls, values: list[object]) -> list[object]:
        if len(set(values)) < len(values):
            raise ValueError("lists a value twice")
        return values


@dataclass(frozen=True)
class Design:
    source: Source
    profile_name: str
    profile: Profile
    panel: Panel


def load_design(study: Path = Path()) -> Design:
    """The profile `auto` is `demo` on a generated world. On real data it is `confirmatory`, which needs the lock."""
    root, params = project_root(study), load_settings(study / "params.yaml", Params)
    source = load_source(params.source, root)
    name = params.profile if params.profile != "auto" else "demo" if source.synthetic else "confirmatory"
    profile = load_settings(named_file(study / "conf/profile", name), Profile)
    return Design(source, name, profile, load_panel(study / "conf/panel.yaml", source, root))
