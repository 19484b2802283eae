"""The study's settings: params.yaml, the profile, the source and the panel."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from controlarm.fits.choice import OneChoice
from controlarm.masks.select import Caps
from controlarm.provenance.site import project_root
from controlarm.settings import Distinct, Settings, load_settings, named_file
from controlarm.sources.settings import Source, load_source
from controlarm.studies.families.panel import Panel, load_panel

NEIGHBOURS = 10  # of mutual k-NN

Shift = Literal["frequencies", "missing_images", "missing_texts"]


class Params(Settings):
    source: str
    profile: str


class Profile(OneChoice):
    """docs/families.md explains each setting."""

    purpose: Literal["exploratory", "confirmatory"]
    caps: Caps
    fit_seeds: Distinct[NonNegativeInt] = Field(min_length=1)
    aligned_below: float = Field(gt=0, lt=0.5)
    components: Distinct[PositiveInt]
    shifts: Distinct[Shift]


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
