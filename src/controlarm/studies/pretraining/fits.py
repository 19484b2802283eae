"""Align every encoder to the reference, once for each fit seed."""

from pathlib import Path

from controlarm.fits.pairings import Pairing, run_pairings
from controlarm.masks.cleaned import training_rows
from controlarm.masks.selection import Selection, read_selection
from controlarm.registry.attempts import record_run
from controlarm.sources.reduced import ROWS
from controlarm.sources.roles import ROLES
from controlarm.studies.pretraining.design import STUDY, Params, Profile, load_profile, members
from controlarm.studies.pretraining.register import standing_of


def run_fits(params: Params, study: Path, attempt: int) -> None:
    """Fill data/fits."""
    data, reveals = study / "data", standing_of(params, study)["outcomes"]
    selection = read_selection(data / "selection")
    pairings = _pairings(load_profile(params.profile, study), selection, data)
    tags = {"study": STUDY, "source": params.source, "profile": params.profile, "reveals": reveals}
    record_run(study, reveals, run_pairings(pairings, selection, data / "fits", tags, attempt), attempt)


def _pairings(profile: Profile, selection: Selection, data: Path) -> dict[str, Pairing]:
    aligner, rows = profile.aligner.model_dump(), training_rows(selection).values()
    pairings = {}
    for seed in profile.fit_seeds:
        for member in members(profile):
            arrays = {
                role: data / (f"reference/{role}/{ROWS}" if role.endswith("x") else f"texts/{member.name}/{role}.npy")
                for role in ROLES
            }
            pairings[member.fit_name(seed)] = Pairing(arrays, aligner, seed, *rows)
    return pairings
