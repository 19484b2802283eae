"""Random controls for any removal of rows."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from controlarm.errors import UserError
from controlarm.groups.sampler import sample_sizes

Rows = NDArray[np.intp]


def draw_controls(
    leaked: NDArray[np.bool_], seeds: Iterable[int], groups: Any = None, classes: Any = None
) -> Iterator[Rows]:
    """For each seed, the ascending rows that remain once as many as are `leaked` have been removed at random.

    With `groups`, a label a row, whole groups go. A group that is leaked in part counts as two, so that the real
    removal is one of the possible draws. A row without a group stands alone. With `classes`, a label a row, each class
    loses as many rows as it does in the real removal; a group counts towards its most common class.
    """
    table = pl.DataFrame({"leaked": leaked}).with_row_index("row")
    table = table.with_columns(group=_labels(groups, "groups", len(table)), of=_labels(classes, "classes", len(table)))
    first = pl.col("row").first().over("group", "leaked")
    table = table.with_columns(unit=pl.when(pl.col("group").is_null()).then("row").otherwise(first))
    units = table.group_by("unit").agg(pl.col("leaked").first(), size=pl.len())
    counts = table.group_by("unit", "of").agg(rows=pl.len(), first=pl.col("row").first())
    commonest = counts.sort("rows", "first", descending=[True, False]).unique("unit", keep="first")
    units = units.join(commonest["unit", "of"], on="unit").with_columns(
        name=pl.col("unit").cast(pl.String).cast(pl.Binary), stays=pl.col("size") * ~pl.col("leaked")
    )
    strata = [
        (part["unit"].to_numpy(), part["name"].to_list(), part["size"].to_numpy().astype(np.int64), part["stays"].sum())
        for part in units.filter(pl.col("leaked").any().over("of")).partition_by("of")
    ]
    unit_of = table["unit"].to_numpy()
    for seed in seeds:
        kept = np.ones(len(table), bool)
        for members, names, sizes, budget in strata:
            order, stay, _ = sample_sizes(names, sizes, int(budget), seed)
            kept[members[order]] = stay
        yield np.flatnonzero(kept[unit_of])


def _labels(labels: Any, name: str, rows: int) -> pl.Series:
    """Labels of any kind as numbers, with null for a missing one."""
    if labels is None:
        return pl.repeat(None, rows, dtype=pl.Int64, eager=True)
    values = np.asarray(labels.tolist() if hasattr(labels, "tolist") else labels, dtype=object)
    if values.shape != (rows,):
        raise UserError(f"{name} has shape {values.shape}; give one label for each of the {rows:,} rows")
    numbers: dict[Any, int] = {}
    codes = [numbers.setdefault(label, len(numbers)) if _is_known(label) else None for label in values]
    return pl.Series(codes, dtype=pl.Int64)


def _is_known(label: Any) -> bool:
    equal = label == label  # false for NaN, and no boolean at all for pandas' NA
    return label is not None and isinstance(equal, bool | np.bool_) and bool(equal) and label != ""
