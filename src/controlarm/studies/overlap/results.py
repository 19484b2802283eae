"""A finished run, as the analysis, the report and `controlarm verify` read it.

fits/stored.py describes data/fits. Clock times and git state are in data/records, on which no stage depends.
"""

from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from controlarm.errors import UserError
from controlarm.fits.choice import PAPER
from controlarm.fits.stored import StoredFit, read_index
from controlarm.masks.arms import ARMS, Arm, ExploratoryArm
from controlarm.masks.detected import Detected, read_detected, with_detected
from controlarm.masks.selection import Selection, read_selection
from controlarm.provenance.formats import read_json, read_record
from controlarm.provenance.hashes import sha256_file
from controlarm.registry.study import require_current
from controlarm.studies.overlap.grid import grid_of

FORMAT_VERSION = 2


@dataclass(frozen=True)
class Fit:
    """One scheduled fit. A failed one has an `error`, and empty `ranks` and `details`.

    Fits whose `platform` differs (kind of device, threads, library versions) must not be contrasted.
    """

    name: str
    mask: str
    arm: str
    selection_seed: int | None
    fit_seed: int
    platform: dict[str, Any]
    error: str | None
    details: dict[str, Any]
    ranks: dict[str, NDArray[np.int32]]

    def counts(self, queries: NDArray[np.int32], clean_gallery: bool = False) -> tuple[NDArray[np.int32], ...]:
        """The higher and tied counts of these validation rows."""
        places, prefix = np.searchsorted(self.ranks["query"], queries), "clean_" if clean_gallery else ""
        return self.ranks[f"{prefix}higher"][places], self.ranks[f"{prefix}tied"][places]


@dataclass(frozen=True)
class Results:
    """`plan` is data/plan.json:

    - `source` and `profile` (names), `synthetic`, and `settings` (the profile, with `purpose`, `margin`, ...);
    - `evidence`: the label for every result: synthetic, pilot, exploratory or confirmatory;
    - `standing`: pilot, exploratory or confirmatory, which is the label that real data would have;
    - `exploratory_contrasts`: names of contrasts that are exploratory although the rest is confirmatory;
    - `registration`: None, or `locked` (a time), `plan_sha256`, `margin_reason`, `outcomes_seen` (sentences), and
      `amendments`, each with `date`, `reason`, `changes` and `outcomes_seen` (sentences) and `after_unblinding`;
    - `methods`: the settings of each method by name, the primary one first; and `exploratory_methods`.

    `fits` are those of one `method`. The primary one's results hold the `others`, each with its own labels in `plan`.
    """

    plan: dict[str, Any]
    selection: Selection
    fits: list[Fit]
    checks: list[dict[str, Any]]
    method: str = PAPER
    primary: bool = True
    others: list["Results"] = field(default_factory=list)
    detected: Detected | None = None

    @property
    def grid(self) -> dict[int, list[int]]:
        """The selection seeds of each of this method's fit seeds."""
        return grid_of(self.plan["settings"], self.primary)

    @property
    def withheld(self) -> list[Arm]:
        """The arms that a pilot did not fit, since they could have shown the effect."""
        fitted, pilot = {fit.arm for fit in self.fits}, self.plan["settings"]["purpose"] == "pilot"
        return [arm for arm in self.selection.arms if pilot and arm.name not in fitted]

    @property
    def ok(self) -> bool:
        return not any(fit.error for fit in self.fits) and all(check["passed"] for check in self.checks)


def load_results(data: Path) -> Results:
    index, plan = read_index(data / "fits"), read_record(data / "plan.json", FORMAT_VERSION, {1: _from_version_1})
    if "fits_sha256" in plan:  # version 1 has none
        if plan["fits_sha256"] != sha256_file(data / "fits/index.json"):
            raise UserError("the fits have changed since the stage plan held them against the plan; run `dvc repro`")
        require_current(data.parent, plan["registration"])
    selection = label_arms(read_selection(data / "selection"), plan["exploratory_contrasts"])
    selection = with_detected(selection, detected := read_detected(data / "selection"))

    def of(method: str, **more: Any) -> Results:
        fits = [_loaded(fit) for fit in index.fits.values() if fit.method == method]
        labels = {"standing": "exploratory"} if method in plan["exploratory_methods"] else {}
        labels |= {"evidence": "exploratory"} if labels and not plan["synthetic"] else {}
        return Results(plan | labels, selection, fits, index.checks, method, detected=detected, **more)

    primary, *others = plan["methods"]
    return of(primary, others=[of(method, primary=False) for method in others])


def _from_version_1(plan: dict[str, Any]) -> dict[str, Any]:
    return plan | {"methods": {PAPER: plan["settings"]["aligner"]}, "exploratory_methods": []}


def _loaded(fit: StoredFit) -> Fit:
    mask, arm, selection_seed = (fit.labels[key] for key in ("mask", "arm", "selection_seed"))
    details, ranks = ({}, {}) if fit.error else (fit.details(), fit.read("ranks.npz"))
    return Fit(fit.name, mask, arm, selection_seed, fit.fit_seed, fit.platform, fit.error, details, ranks)


def label_arms(selection: Selection, exploratory_contrasts: list[str]) -> Selection:
    """Mark the arms that exist only for these contrasts, so that every table and figure labels them."""
    controls = [arm for arm in selection.arms if arm.contrast in exploratory_contrasts]
    names = {name for arm in controls for name in (arm.name, arm.matches)} - set(ARMS)
    masks = [
        replace(mask, arm=ExploratoryArm(**asdict(mask.arm))) if mask.arm.name in names else mask
        for mask in selection.masks
    ]
    return replace(selection, masks=masks)


def load_seconds(data: Path, fits: list[Fit]) -> dict[str, dict[str, float]]:
    """The `fit` and `evaluate` seconds of each finished fit, by name."""
    paths = {fit.name: data / "records" / f"{fit.name}.json" for fit in fits if not fit.error}
    return {name: read_json(path)["seconds"] for name, path in paths.items()}
