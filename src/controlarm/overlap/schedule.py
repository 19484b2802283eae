"""The fits of a run: every selected mask with every fit seed."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from controlarm.errors import UserError
from controlarm.overlap.profile import Profile
from controlarm.overlap.selection import SelectedMask, Selection, read_selection
from controlarm.overlap.task import Task
from controlarm.provenance.formats import read_record
from controlarm.provenance.hashes import sha256_array, sha256_json
from controlarm.sources.roles import ROLES, Role

CACHE_FORMAT_VERSION = 1


@dataclass(frozen=True)
class ScheduledFit:
    mask: SelectedMask
    task: Task

    @property
    def name(self) -> str:
        return f"{self.mask.name}/seed-{self.task.seed}"


@dataclass(frozen=True)
class Schedule:
    """`caches` holds each role's cache.json."""

    profile: Profile
    selection: Selection
    caches: dict[Role, dict[str, Any]]
    fits: list[ScheduledFit]


def load_schedule(data: Path, profile: Profile) -> Schedule:
    selection = read_selection(data / "selection")
    caches = {role: read_record(data / "embeddings" / role / "cache.json", CACHE_FORMAT_VERSION) for role in ROLES}
    aligner = profile.aligner.model_dump()
    for name, rows in selection.rows.items():
        if (fewest := min(len(rows), profile.aligner.batch_size)) < profile.aligner.clusters:
            raise UserError(
                f"{profile.aligner.clusters} clusters need as many rows, and a batch of {name} has {fewest}; "
                "lower aligner.clusters in the profile, or use more rows"
            )
    question = {
        "caches": {role: cache["cache_sha256"] for role, cache in caches.items()},
        "aligner": {key: value for key, value in aligner.items() if key != "solvers"},
    }
    hashes = {name: sha256_array(indices) for name, indices in selection.rows.items()}
    queries, clean_gallery = selection.ranked, selection.queries["clean_gallery"]
    fits = []
    for seed in profile.fit_seeds:
        for mask in selection.masks:
            outcome = sha256_json([question, hashes["train_x"], hashes[mask.name], seed])
            x_rows, y_rows = selection.rows["train_x"], selection.rows[mask.name]
            fits.append(ScheduledFit(mask, Task(outcome, aligner, seed, x_rows, y_rows, queries, clean_gallery)))
    return Schedule(profile, selection, caches, fits)
