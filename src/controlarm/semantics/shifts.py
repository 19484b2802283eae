"""Refits on training rows whose categories were changed, each beside a control that drops as many rows at random."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from controlarm.fits.task import Task
from controlarm.masks.selection import RowNumbers
from controlarm.provenance.streams import stream
from controlarm.semantics.categories import Categories

SHIFTS = FREQUENCIES, MISSING_IMAGES, MISSING_TEXTS = "frequencies", "missing_images", "missing_texts"
LEAST_SHARE_KEPT = 1 / 8
SHARE_MISSING = 1 / 4
LEAVE_OUT = "`shifts` in the profile, or --no-shifts, leaves it out"


def shifted_tasks(tasks: Mapping[str, Task], categories: Categories, shifts: Sequence[str]) -> dict[str, Task]:
    """Each fit seed draws its own shift, so that an interval over seeds covers the draw too."""
    refits = {}
    for name, task in tasks.items():
        rows = {"train_x": task.x_rows, "train_y": task.y_rows}
        for shift in shifts:
            kept = [_shifted(rows[split], split, categories, shift, task.seed) for split in rows]
            control = [
                np.sort(stream(task.seed, "shift", shift, split, "control").permutation(rows[split])[: len(left)])
                for split, left in zip(rows, kept, strict=True)
            ]
            for refit, (x_rows, y_rows) in zip(refit_names(name, shift), (kept, control), strict=True):
                refits[refit] = replace(task, x_rows=x_rows, y_rows=y_rows)
                refits[refit].traits(f"the shift {shift} leaves {name} too few rows ({LEAVE_OUT})")
    return refits


def refit_names(fit: str, shift: str) -> tuple[str, str]:
    """The shifted fit and its control."""
    return f"{fit}/{shift}", f"{fit}/{shift}-random"


def missing_categories(categories: Categories, seed: int) -> list[str]:
    shared = sorted(categories.present_in("train_x") & categories.present_in("train_y"))
    order = stream(seed, "shift", "missing").permutation(len(shared))
    return [shared[number] for number in np.sort(order[: math.ceil(len(shared) * SHARE_MISSING)])]


def _shifted(rows: RowNumbers, split: str, categories: Categories, shift: str, seed: int) -> RowNumbers:
    if shift == FREQUENCIES:
        return _thinned(rows, categories.rarest(split)[rows], stream(seed, "shift", shift, split))
    if (shift == MISSING_IMAGES) != (split == "train_x"):
        return rows
    return rows[~categories.has_any(split, missing_categories(categories, seed))[rows]]


def _thinned(rows: RowNumbers, category: np.ndarray, random: np.random.Generator) -> RowNumbers:
    """Each category keeps its own share of its rows. The rows without one count as a further category."""
    numbers = np.unique(category)
    shares = random.permutation(np.geomspace(1, LEAST_SHARE_KEPT, len(numbers)))
    groups = (random.permutation(rows[category == number]) for number in numbers)
    kept = [group[: math.ceil(share * len(group))] for group, share in zip(groups, shares, strict=True)]
    return np.sort(np.concatenate(kept))
