"""The arms: all rows, the cleaned ones, and random controls of that size.

data/selection holds row numbers alone, so it can be shared: selection.json, and rows.npz with the training rows that
each mask removes and the test items that are `test_leaked`.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from controlarm.comparison.run import random_masks
from controlarm.errors import UserError
from controlarm.masks.selection import RowNumbers, check_files
from controlarm.provenance.atomic import write_bytes
from controlarm.provenance.formats import npz_bytes, read_npz, read_record, write_json
from controlarm.provenance.hashes import sha256_array, sha256_file
from controlarm.studies.leakage.settings import Profile

FORMAT_VERSION = 1
ALL_ROWS, CLEANED, RANDOM = "all", "cleaned", "random"
BY_ID = "id", "group"


@dataclass(frozen=True)
class Masks:
    """`majority` is the share of test items that have the commonest label, where there are labels."""

    train: int
    test: int
    detectors: list[str]
    by_group: bool
    majority: float | None
    removed: dict[str, RowNumbers]
    test_leaked: NDArray[np.bool_]

    def kept(self, mask: str) -> RowNumbers:
        return np.delete(np.arange(self.train, dtype=np.int32), self.removed[mask])

    def hashes(self) -> dict[str, str]:
        return {name: sha256_array(rows) for name, rows in (self.removed | {"test_leaked": self.test_leaked}).items()}


def draw_masks(train: pl.DataFrame, test: pl.DataFrame, profile: Profile) -> Masks:
    ran = [name.removeprefix("by ") for name in train.columns if name.startswith("by ")]
    detectors = [name for name in ran if {name, "ids" if name in BY_ID else "detectors"} & set(profile.clean_by)]
    if not detectors:
        raise UserError(f"clean_by names no detector that these sets allow; they allow {', '.join(ran)}")
    leaked, test_leaked = (
        rows.select(pl.any_horizontal(f"by {name}" for name in detectors)).to_series().to_numpy()
        for rows in (train, test)
    )
    if leaked.all():
        raise UserError(
            "every training row matches a test item, so none would be left; check the two sets and clean_by"
        )
    if profile.match_classes and "label" not in train:
        raise UserError("match_classes needs labels; set it to false, or add the source with --label")
    rows = np.arange(len(train), dtype=np.int32)
    removed, groups = {ALL_ROWS: rows[:0]}, train.get_column("group", default=None)
    if leaked.any():
        controls = random_masks(
            leaked, profile.masks, profile.mask_seed, groups, train["label"] if profile.match_classes else None
        )
        removed[CLEANED] = rows[leaked]
        removed |= {f"{RANDOM}-{number}": np.delete(rows, kept) for number, kept in enumerate(controls, 1)}
    majority = test["label"].unique_counts().to_numpy().max() / len(test) if "label" in test else None
    return Masks(
        len(train), len(test), detectors, groups is not None, majority and float(majority), removed, test_leaked
    )


def write_masks(masks: Masks, folder: Path) -> None:
    write_bytes(folder / "rows.npz", npz_bytes(masks.removed | {"test_leaked": masks.test_leaked}))
    facts = {name: value for name, value in vars(masks).items() if name not in ("removed", "test_leaked")}
    files = {"rows.npz": sha256_file(folder / "rows.npz")}
    write_json(folder / "selection.json", {"format_version": FORMAT_VERSION, **facts, "files": files})


def read_masks(folder: Path) -> Masks:
    record = read_record(folder / "selection.json", FORMAT_VERSION)
    check_files(folder, record.pop("files"), "masks")
    removed: dict[str, Any] = read_npz(folder / "rows.npz")
    return Masks(**record, test_leaked=removed.pop("test_leaked"), removed=removed)
