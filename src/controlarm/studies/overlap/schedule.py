"""The fits of a run: every selected mask with every fit seed."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from controlarm.fits.feasible import common_width, require_rows
from controlarm.fits.run import outcome_id
from controlarm.fits.task import Task
from controlarm.masks.selection import SelectedMask, Selection, read_selection
from controlarm.sources.reduced import read_cache_record
from controlarm.sources.roles import ROLES, Role
from controlarm.studies.overlap.profile import Profile


@dataclass(frozen=True)
class ScheduledFit:
    """It has two `outcomes`: by the reduced rows, which outlast saving a cache again, and by the caches, which outlast
    another processor's rounding. Seeing either counts."""

    mask: SelectedMask
    task: Task
    outcomes: tuple[str, str]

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
    caches = {role: read_cache_record(data / "embeddings" / role) for role in ROLES}
    aligner = profile.aligner.model_dump()
    require_rows(profile.aligner, selection.rows)
    for side in "xy":
        common_width(data / "embeddings", side)
    by_rows, by_cache = ([cache[key] for cache in caches.values()] for key in ("rows_sha256", "cache_sha256"))
    queries, clean_gallery = selection.ranked, selection.queries["clean_gallery"]
    fits = []
    for seed in profile.fit_seeds:
        for mask in selection.masks:
            sides = selection.rows["train_x"], selection.rows[mask.name]
            outcomes = outcome_id(by_rows, aligner, *sides, seed), outcome_id(by_cache, aligner, *sides, seed)
            fits.append(ScheduledFit(mask, Task(outcomes[0], aligner, seed, *sides, queries, clean_gallery), outcomes))
    return Schedule(profile, selection, caches, fits)
