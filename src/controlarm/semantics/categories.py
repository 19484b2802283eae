"""The categories of a source's rows, and the rules for an item that has several."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from controlarm.errors import UserError
from controlarm.provenance.formats import read_record, write_json
from controlarm.semantics.category_files import SCHEMA, image_categories, text_categories
from controlarm.sources.identity import SPLITS, rows_of
from controlarm.sources.settings import Source

FORMAT_VERSION = 1
NONE = -1


@dataclass(frozen=True, eq=False)
class Categories:
    """`table` has a row for each category of each item, and `sizes` the number of items in each split."""

    table: pl.DataFrame
    sizes: dict[str, int]

    @cached_property
    def names(self) -> list[str]:
        """From the category of the fewest images to that of the most. A category's number is its place here."""
        counts = self.table.filter(pl.col("split") != "train_y").group_by("category").len()
        return counts.sort("len", "category")["category"].to_list()

    def rarest(self, split: str) -> NDArray[np.int64]:
        """The number of each item's rarest category, or NONE. The commonest would put most photographs in `person`."""
        return self._by_row(split, self._numbered(split).group_by("row").agg(pl.col("number").min()))

    def combination(self, split: str) -> NDArray[np.int64]:
        """A number that items share if they have exactly the same categories, or NONE."""
        sets = self._numbered(split).group_by("row").agg(pl.col("number").sort())
        return self._by_row(split, sets.with_columns(number=pl.col("row").min().over("number")))

    def has_any(self, split: str, names: Sequence[str]) -> NDArray[np.bool_]:
        rows = rows_of(self.table, split).filter(pl.col("category").is_in(names))["row"].to_numpy()
        return np.isin(np.arange(self.sizes[split]), rows)

    def present_in(self, split: str) -> set[str]:
        return set(rows_of(self.table, split)["category"])

    def _numbered(self, split: str) -> pl.DataFrame:
        number = pl.col("category").cast(pl.Enum(self.names)).to_physical()
        return rows_of(self.table, split).select("row", number=number)

    def _by_row(self, split: str, numbers: pl.DataFrame) -> NDArray[np.int64]:
        values = np.full(self.sizes[split], NONE)
        values[numbers["row"].to_numpy()] = numbers["number"].to_numpy()
        return values


def gather_categories(source: Source, identity: pl.DataFrame, files: Sequence[Path], for_shifts: bool) -> Categories:
    """Only shifts need the training texts' categories."""
    table = image_categories(source, identity, files)
    sizes = {split: len(rows_of(identity, split)) for split in SPLITS}
    if not for_shifts:
        return Categories(table, sizes)
    if names := table["category"].unique().sort().to_list():
        table = pl.concat([table, text_categories(source, identity, names)])
    categories = Categories(table, sizes)
    if (shared := len(categories.present_in("train_x") & categories.present_in("train_y"))) < 2:
        raise UserError(
            f"category shifts need 2 categories that training images and texts both have, and {source.name} has "
            f"{shared}; add a category file, as docs/semantic-controls.md says, or leave the shifts out "
            "(`shifts: []` in the profile, or --no-shifts)"
        )
    return categories


def write_categories(categories: Categories, path: Path) -> None:
    record = {"sizes": categories.sizes, "table": categories.table.to_dict(as_series=False)}
    write_json(path, {"format_version": FORMAT_VERSION, **record}, indent=None)


def read_categories(path: Path) -> Categories:
    record = read_record(path, FORMAT_VERSION)
    return Categories(pl.DataFrame(record["table"], SCHEMA), record["sizes"])
