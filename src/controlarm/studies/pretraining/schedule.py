"""Align every encoder to the reference, once for each fit seed."""

from pathlib import Path

from controlarm.fits.method import load_methods
from controlarm.fits.task import Task
from controlarm.masks.cleaned import cleaned_rows
from controlarm.masks.selection import read_selection
from controlarm.provenance.site import project_root
from controlarm.sources.reduced import ROWS, common_width
from controlarm.sources.roles import ROLES
from controlarm.studies.pretraining.design import Profile, members


def schedule_of(profile: Profile, study: Path) -> dict[str, Task]:
    (method,), rows = load_methods(profile, project_root(study)), cleaned_rows(read_selection(study / "data/selection"))
    common_width(study / "data/reference", "x")
    tasks = {}
    for seed in profile.fit_seeds:
        for member in members(profile):
            arrays = {
                role: Path(
                    "data", f"reference/{role}/{ROWS}" if role.endswith("x") else f"texts/{member.name}/{role}.npy"
                )
                for role in ROLES
            }
            tasks[name := member.fit_name(seed)] = Task(method, seed, arrays, *rows)
            tasks[name].traits(name)
    return tasks
