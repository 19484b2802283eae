"""The fits of a run: each method with each fit seed and the masks that the seed meets."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from controlarm.fits.method import Method, load_methods
from controlarm.fits.stored import OWN_ARRAYS
from controlarm.fits.task import Task
from controlarm.masks.selection import Selection, read_selection
from controlarm.sources.reduced import common_width, read_cache_record
from controlarm.sources.roles import ROLES, Role
from controlarm.studies.overlap.grid import grid_of
from controlarm.studies.overlap.profile import Profile


@dataclass(frozen=True)
class Schedule:
    """`caches` holds each role's cache.json. `tasks` are by name: MASK/seed-N, under METHOD/ for a secondary one."""

    profile: Profile
    methods: list[Method]
    selection: Selection
    caches: dict[Role, dict[str, Any]]
    tasks: dict[str, Task]

    def outcomes(self, task: Task) -> list[str]:
        """A fit has two ids: by the reduced rows, which outlast saving a cache again, and by the caches, which outlast
        another processor's rounding."""
        return [
            task.outcome_id([each[key] for each in self.caches.values()]) for key in ("rows_sha256", "cache_sha256")
        ]


def load_schedule(root: Path, profile: Profile) -> Schedule:
    data, methods = root / "data", load_methods(profile, root.resolve())
    selection = read_selection(data / "selection")
    caches = {role: read_cache_record(data / "embeddings" / role) for role in ROLES}
    for side in "xy":
        common_width(data / "embeddings", side)
    evaluation = selection.ranked, selection.queries["clean_gallery"]
    tasks = {}
    for method in methods:
        for seed, selection_seeds in grid_of(profile.model_dump(), method is methods[0]).items():
            for mask in (mask for mask in selection.masks if mask.selection_seed in (None, *selection_seeds)):
                name = f"{method.name}/" * (method is not methods[0]) + f"{mask.name}/seed-{seed}"
                labels = {
                    "mask": mask.name,
                    "arm": mask.arm.name,
                    "diagnostic_only": mask.arm.diagnostic_only,
                    "selection_seed": mask.selection_seed,
                }
                rows = selection.rows["train_x"], selection.rows[mask.name]
                task = Task(method, seed, OWN_ARRAYS, *rows, *evaluation, labels, pairs=selection.rows.get("pairs"))
                rough = task.traits(name).reduced and selection.halved
                # A pilot that could show the effect fits only controls drawn from all the texts. Under a cap, a
                # random part of a cleaned arm would be that arm itself.
                if profile.purpose != "pilot" or rough or (mask.arm.matches and mask.arm.parent == "O"):
                    tasks[name] = task
    return Schedule(profile, methods, selection, caches, tasks)
