"""What an audit found, and the files that it leaves."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from controlarm.errors import UserError
from controlarm.leaks.audit.items import Items
from controlarm.provenance.atomic import write_bytes
from controlarm.provenance.formats import json_bytes
from controlarm.tables.shards import is_pattern
from controlarm.tables.write import csv_bytes

FORMAT_VERSION = 1
FILES = ("matches.csv", "keep_train.csv", "keep_test.csv", "featureless.csv", "report.html", "summary.json")
MEANINGS = {
    "id": "the same id",
    "group": "the same group",
    "text": "the same text, apart from case and punctuation",
    "edited": "the same text, apart from a few characters",
    "contained": "a training text holds most or all of it",
    "bytes": "the same file",
    "pixels": "the same pixels",
    "aligned": "the same picture, once aligned",
    "cosine": "nearly the same embedding",
}


@dataclass(frozen=True, eq=False, repr=False)
class Audit:
    """`matches` has a row for each pair: `train`, `test`, `detector`, `score`, `train_row` and `test_row`.

    `near_misses` has, in the same form, the best pair of each clean test image that `aligned` almost matched.
    """

    train: Items
    test: Items
    matches: pl.DataFrame
    near_misses: pl.DataFrame
    featureless: pl.DataFrame
    detectors: tuple[str, ...]
    thresholds: dict[str, float]
    notes: tuple[str, ...]
    first_of_group: pl.Series | None

    @cached_property
    def train_leaked(self) -> NDArray[np.bool_]:
        """For each training row, whether it matches any test item."""
        return np.bincount(self.matches["train_row"], minlength=len(self.train)) > 0

    @cached_property
    def test_leaked(self) -> NDArray[np.bool_]:
        """For each test item, whether any training row matches it."""
        return np.bincount(self.matches["test_row"], minlength=len(self.test)) > 0

    @property
    def train_names(self) -> list[str]:
        return self.train.names.to_list()

    @property
    def test_names(self) -> list[str]:
        return self.test.names.to_list()

    @cached_property
    def train_groups(self) -> NDArray[Any] | None:
        """Each training row's group, in one spelling. A row that names none is a group of its own."""
        if self.first_of_group is None or self.train.groups is None:
            return None
        alone = "(row " + pl.int_range(len(self.train), eager=True).cast(pl.String) + ")"
        return self.train.groups.gather(self.first_of_group).fill_null(alone).to_numpy()

    def by_detector(self) -> list[tuple[str, int, int]]:
        """Each detector, with the test items and training rows that it matched. One item can count for several."""
        found = (self.matches.filter(detector=name) for name in self.detectors)
        counts = ((pairs["test_row"].n_unique(), pairs["train_row"].n_unique()) for pairs in found)
        return [(name, *count) for name, count in zip(self.detectors, counts, strict=True)]

    def sentence(self) -> str:
        tests, trains = int(self.test_leaked.sum()), int(self.train_leaked.sum())
        if not tests:
            return f"None of the {len(self.test):,} test items matches any of the {len(self.train):,} training rows."
        return (
            f"{tests:,} of {len(self.test):,} test items ({_share(tests, len(self.test))}) "
            f"{'matches' if tests == 1 else 'match'} {trains:,} of the {len(self.train):,} training rows."
        )

    def __repr__(self) -> str:
        lines = [self.sentence()]
        lines += [f"  {name:<10}{tests:>8,}  {MEANINGS[name]}" for name, tests, _ in self.by_detector()]
        if len(self.near_misses):
            lines.append(f"Near misses, which are not counted: {len(self.near_misses):,} more test images.")
        return "\n".join([*lines, *self.notes])

    def summary(self) -> dict[str, Any]:
        return {
            "format_version": FORMAT_VERSION,
            "train": {"name": self.train.label, "rows": len(self.train), "leaked": int(self.train_leaked.sum())},
            "test": {"name": self.test.label, "rows": len(self.test), "leaked": int(self.test_leaked.sum())},
            "detectors": {name: {"test": tests, "train": trains} for name, tests, trains in self.by_detector()},
            "thresholds": self.thresholds,
            "near_misses": len(self.near_misses),
            "featureless": len(self.featureless),
            "notes": self.notes,
        }

    def write(self, folder: str | os.PathLike[str]) -> None:
        """The matches, the rows to keep, the featureless images, a page and a summary."""
        from controlarm.leaks.audit.page import audit_page

        check_folder(Path(folder), [items.path for items in (self.train, self.test) if items.path])
        contents = (
            csv_bytes(self.matches.select("train", "test", "detector", "score")),
            csv_bytes(_kept(self.train, self.train_leaked)),
            csv_bytes(_kept(self.test, self.test_leaked)),
            csv_bytes(self.featureless),
            audit_page(self, MEANINGS).encode(),
            json_bytes(self.summary()),
        )
        for name, content in zip(FILES, contents, strict=True):
            write_bytes(Path(folder, name), content)


def check_folder(folder: Path, inputs: list[Path]) -> None:
    """Refuse to write into an input, or over one."""
    if folder.is_file():
        raise UserError(f"{folder} is a file; name a folder for the results")
    for path in inputs:
        for name in FILES:
            written = folder.resolve() / name
            is_shard = is_pattern(path) and written.parent == path.parent.resolve() and written.match(path.name)
            if is_shard or written.is_relative_to(path.resolve()):
                raise UserError(f"writing to {folder} would change the input {path}; name a folder outside it")


def _kept(items: Items, leaked: NDArray[np.bool_]) -> pl.DataFrame:
    return pl.DataFrame({"name": items.names, "row": np.arange(len(items))}).filter(~leaked)


def _share(count: int, of: int) -> str:
    return f"{count / of:.1%}" if count * 1000 >= of else "under 0.1%"
