"""Align every encoder to the reference, once for each fit seed."""

from pathlib import Path

from controlarm.overlap.cleaned import training_rows
from controlarm.overlap.pairings import Pairing
from controlarm.overlap.selection import Selection
from controlarm.pretraining.design import Profile, members
from controlarm.sources.roles import ROLES


def pairings_of(profile: Profile, selection: Selection, data: Path) -> dict[str, Pairing]:
    aligner, rows = profile.aligner.model_dump(), training_rows(selection).values()
    pairings = {}
    for seed in profile.fit_seeds:
        for member in members(profile):
            arrays = {
                role: data / (f"reference/{role}/rows.npy" if role.endswith("x") else f"texts/{member.name}/{role}.npy")
                for role in ROLES
            }
            pairings[member.fit_name(seed)] = Pairing(arrays, aligner, seed, *rows)
    return pairings
