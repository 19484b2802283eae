"""A finished run, as the analysis, the report and `controlarm verify` read it.

data/fits/index.json lists every scheduled fit. data/fits/MASK/seed-N holds a finished one:

- map.npz: `map`, `x_mean`, `y_mean`;
- rows.npz: the `train_x` and `train_y` rows that it saw;
- ranks.npz: for each validation row in `query`, the gallery items `higher` than its partner and `tied` with it, and
  `clean_higher` and `clean_tied`, which count the items of the clean gallery alone;
- fit.json: effective sizes, the aligner's record, and `cka` of the paired validation rows (the same for all fits).

Clock times and git state are in data/records/MASK/seed-N.json, on which no stage depends.
"""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from controlarm.errors import UserError
from controlarm.masks.arms import ARMS, ExploratoryArm
from controlarm.masks.selection import Selection, check_files, read_selection
from controlarm.provenance.formats import read_json, read_npz, read_record
from controlarm.provenance.hashes import sha256_file

FORMAT_VERSION = 1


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
      `amendments`, each with `date`, `reason`, `changes` and `outcomes_seen` (sentences) and `after_unblinding`.

    `checks` are the pilot's checks of itself, each with `name`, `passed` and `detail`.
    """

    plan: dict[str, Any]
    selection: Selection
    fits: list[Fit]
    checks: list[dict[str, Any]]

    @property
    def ok(self) -> bool:
        return not any(fit.error for fit in self.fits) and all(check["passed"] for check in self.checks)


def read_index(data: Path) -> dict[str, Any]:
    index = read_record(data / "fits/index.json", FORMAT_VERSION)
    if index["selection_sha256"] != sha256_file(data / "selection/selection.json"):
        raise UserError(f"{data / 'fits'} was made from other rows than {data / 'selection'}; run `dvc repro`")
    return index


def load_results(data: Path) -> Results:
    index, fits = read_index(data), []
    for entry in index["fits"]:
        folder, files = data / "fits" / entry["name"], entry["files"]
        check_files(folder, {name: files[name] for name in ("ranks.npz", "fit.json") if files}, "fit")
        fields = {key: entry[key] for key in ("name", "mask", "arm", "selection_seed", "fit_seed", "platform", "error")}
        details, ranks = (read_json(folder / "fit.json"), read_npz(folder / "ranks.npz")) if files else ({}, {})
        fits.append(Fit(**fields, details=details, ranks=ranks))
    plan = read_record(data / "plan.json", FORMAT_VERSION)
    return Results(
        plan, label_arms(read_selection(data / "selection"), plan["exploratory_contrasts"]), fits, index["checks"]
    )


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
    return {name: read_record(path, FORMAT_VERSION)["seconds"] for name, path in paths.items()}
