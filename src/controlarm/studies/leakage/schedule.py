"""The fits of a run: every mask with every seed and every method."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from controlarm.errors import UserError
from controlarm.fits.method import Method, load_methods
from controlarm.fits.task import Task
from controlarm.provenance.site import project_root
from controlarm.sources.roles import ROLES
from controlarm.studies.leakage.masks import RANDOM, Masks, read_masks
from controlarm.studies.leakage.settings import Design

IMPORTED = "imported"
CLASSIFIERS = "controlarm.fits.methods.probe", "controlarm.fits.methods.neighbours"


@dataclass(frozen=True)
class Fit:
    """A table of imported scores calls it by its `id`. That holds a hash of its rows, so stale scores match none."""

    mask: str
    seed: int
    id: str


@dataclass(frozen=True)
class Schedule:
    design: Design
    methods: list[Method]
    masks: Masks
    fits: list[Fit]

    def tasks(self) -> dict[str, Task]:
        """By name: METHOD/MASK/seed-N."""
        kept, tasks = {mask: self.masks.kept(mask) for mask in self.masks.removed}, {}
        items = np.arange(self.masks.test, dtype=np.int32)
        for method in self.methods:
            self._require_suited(method)
            for fit in self.fits:
                name, rows = f"{method.name}/{fit.mask}/seed-{fit.seed}", kept[fit.mask]
                tasks[name] = Task(
                    method, fit.seed, self._arrays(method, fit), rows, rows, items, items, {"mask": fit.mask}
                )
                tasks[name].traits(name)
        return tasks

    def _require_suited(self, method: Method) -> None:
        """Before the lock and the first fit. To change a method after them would make its result exploratory."""
        method.metric()
        paired = self.design.source.reading.pair
        if paired and method.module in CLASSIFIERS:
            raise UserError(
                f"{method.name} predicts labels, and this source is paired; name an aligner or a file of methods/ "
                "in the profile's methods"
            )
        if not paired and hasattr(method.file, "embed"):
            raise UserError(f"{method.name} aligns pairs, and this source has none; add it again with --pair COLUMN")

    def _arrays(self, method: Method, fit: Fit) -> dict[str, Path]:
        """Imported scores take the place of the test items, and so are keyed, stored and checked as any fit's are."""
        if method.name == IMPORTED:
            rows, scores = Path("data/imported/rows.npy"), Path("data/imported", f"{fit.id}.npy")
            return dict(zip(ROLES, (rows, rows, scores, scores), strict=True))
        folder = self.design.folder
        arrays = {role: file.relative_to(folder) for role in ROLES for file in folder.glob(f"data/arrays/{role}.*npy")}
        if len(arrays) < len(ROLES):
            lacking = "labels" if "train_x" in arrays else "texts, images or embeddings"
            raise UserError(
                f"{method.name} has nothing to learn from, since the source has no {lacking}; add it again with "
                f"options that name them, or set `methods: [{IMPORTED}]` in the profile"
            )
        return dict(arrays.items())


def load_schedule(design: Design) -> Schedule:
    """A pilot may not give the effect away, so it fits the random controls alone."""
    profile, masks = design.profile, read_masks(design.folder / "data/selection")
    names = [
        name
        for name in masks.removed
        if profile.purpose != "pilot" or name.startswith(RANDOM) or len(masks.removed) == 1
    ]
    hashes = masks.hashes()
    fits = [Fit(name, seed, f"{name}-seed-{seed}-{hashes[name][:6]}") for name in names for seed in profile.fit_seeds]
    return Schedule(design, load_methods(profile, project_root(design.folder), needs="fit"), masks, fits)
