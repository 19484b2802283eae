"""Tables of pairs, as every detector returns them: `row` of one set, `other_row` of another, and a `score`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from controlarm.errors import UserError

SCHEMA = pl.Schema({"row": pl.Int64(), "other_row": pl.Int64(), "score": pl.Float64()})
MOST_PAIRS = 20_000_000

Indices = NDArray[np.int64]


@dataclass(frozen=True)
class Found:
    """`pairs`, each with its `detector`, among the first rows that hold each item.

    `ours` and `theirs` give that first row for every row of a set, or null where a row holds nothing to compare.
    """

    pairs: pl.DataFrame
    ours: pl.Series
    theirs: pl.Series


def strictest(pairs: Mapping[str, pl.DataFrame]) -> pl.DataFrame:
    """Each pair once, under the first of the detectors that found it."""
    named = pl.concat(found.with_columns(detector=pl.lit(name)) for name, found in pairs.items())
    return named.unique(["row", "other_row"], keep="first", maintain_order=True)


def pairs_of(rows: ArrayLike, other_rows: ArrayLike, scores: ArrayLike) -> pl.DataFrame:
    return pl.DataFrame(dict(zip(SCHEMA, map(np.asarray, (rows, other_rows, scores)), strict=True))).cast(SCHEMA)


def no_pairs() -> pl.DataFrame:
    return pl.DataFrame(schema=SCHEMA)


def refuse_too_many(pairs: int) -> None:
    if pairs > MOST_PAIRS:
        raise UserError(
            f"more than {MOST_PAIRS:,} pairs of items are alike; use a stricter threshold, or take placeholders out"
        )


def firsts(keys: "pl.Series | NDArray[Any]") -> pl.Series:
    """For each row, the first row that has its key. A null key stays null."""
    rows = pl.DataFrame({"key": keys}).with_row_index("row")
    return rows.select(pl.when(pl.col("key").is_not_null()).then(pl.col("row").min().over("key")))["row"].cast(pl.Int64)


def distinct(first_rows: pl.Series) -> Indices:
    """The rows that are the first with their key."""
    return np.flatnonzero(first_rows.fill_null(-1).to_numpy() == np.arange(len(first_rows)))


def equal_keys(ours: pl.Series, theirs: pl.Series) -> pl.DataFrame:
    """For each key that both have, its first row in each. Nulls equal nothing."""
    a, b = pl.DataFrame({"key": ours}).with_row_index("row"), pl.DataFrame({"key": theirs}).with_row_index("other_row")
    joined = a.unique("key", keep="first").join(b, on="key").group_by("row").agg(pl.col("other_row").min())
    return joined.with_columns(score=1.0).cast(SCHEMA)


def renumbered(pairs: pl.DataFrame, rows: Indices, other_rows: Indices) -> pl.DataFrame:
    """Pairs found among some rows, in the numbers of all rows."""
    return pairs.with_columns(row=rows[pairs["row"].to_numpy()], other_row=other_rows[pairs["other_row"].to_numpy()])


def count_with_repeats(pairs: pl.DataFrame, ours: pl.Series, theirs: pl.Series) -> int:
    """How many pairs `with_repeats` would give."""
    a, b = (np.bincount(first_rows.drop_nulls().to_numpy()) for first_rows in (ours, theirs))
    return int(a[pairs["row"].to_numpy()] @ b[pairs["other_row"].to_numpy()])


def with_repeats(pairs: pl.DataFrame, ours: pl.Series | None, theirs: pl.Series | None) -> pl.DataFrame:
    """Pairs of first rows, extended to every row that repeats one, on each side whose `firsts` are given."""
    for column, first_rows in ("row", ours), ("other_row", theirs):
        if first_rows is not None:
            repeats = pl.DataFrame({column: first_rows, "repeat": np.arange(len(first_rows))})
            pairs = pairs.join(repeats, on=column).with_columns(pl.col("repeat").alias(column)).drop("repeat")
    return pairs


def every_pair(found: Found) -> pl.DataFrame:
    refuse_too_many(count_with_repeats(found.pairs, found.ours, found.theirs))
    return with_repeats(found.pairs, found.ours, found.theirs)
