"""The identity table: where each cached row came from. One row for each cache row, in cache order.

| column | meaning |
|---|---|
| split | `train_x`, `train_y` or `validation` |
| row | the row of that split's cache, from 0 |
| item_id | the item's own id, as text |
| source | the scene or document behind it. Rows with one source form a group |
| known | whether the source can be compared with other splits. An unknown source only groups rows of its own item |
| category, length | optional: what class-matched and length-matched controls match on |
"""

import hashlib
import json
from collections.abc import Iterator, Mapping
from pathlib import Path

import polars as pl

from controlarm.errors import UserError
from controlarm.tables.stored import read_stored_table, write_stored_table

FORMAT_VERSION = 1
VALUES_AT_ONCE = 1 << 16
SPLITS = ("train_x", "train_y", "validation")
SCHEMA = pl.Schema(
    {
        "split": pl.String(),
        "row": pl.Int64(),
        "item_id": pl.String(),
        "source": pl.String(),
        "known": pl.Boolean(),
        "category": pl.String(),
        "length": pl.Float64(),
    }
)


def build_identity(splits: Mapping[str, pl.DataFrame]) -> pl.DataFrame:
    """Stack one frame for each split, with item_id, source and known, and perhaps category and length."""
    frames = [pl.DataFrame(schema=SCHEMA)]
    for split in SPLITS:
        if splits[split].is_empty():
            raise UserError(f"the source has no {split} rows; check its metadata files")
        frames.append(splits[split].with_columns(split=pl.lit(split), row=pl.int_range(pl.len())))
    return pl.concat(frames, how="diagonal_relaxed").select(SCHEMA.names()).cast(SCHEMA)


def write_identity(identity: pl.DataFrame, path: Path) -> None:
    write_stored_table(identity, path, FORMAT_VERSION)


def read_identity(path: Path) -> pl.DataFrame:
    return read_stored_table(path, FORMAT_VERSION)


def rows_of(identity: pl.DataFrame, split: str) -> pl.DataFrame:
    return identity.filter(pl.col("split") == split)


def shares_source(rows: pl.DataFrame, other: pl.DataFrame) -> pl.Series:
    """For each of `rows`, whether its source is known and is a known source of `other`."""
    return rows["known"] & rows["source"].is_in(other.filter("known")["source"].implode())


def row_identity_sha256(identity: pl.DataFrame) -> str:
    """The hash that ties a mask to its rows. COCO and Visual Genome rows follow the published recipe."""
    splits = {split: rows_of(identity, split) for split in SPLITS}
    value = {split: rows["source"] for split, rows in splits.items()}
    prefix = pl.when("known").then(pl.lit("coco:")).otherwise(pl.lit("vg:"))
    published = pl.col("source").str.starts_with(prefix) & pl.col("item_id").str.contains(r"^(0|[1-9][0-9]{0,17})$")
    if identity.select(published.all()).item():
        value["train_y_vg_ids"] = splits["train_y"]["item_id"].cast(pl.Int64)
    else:
        value |= {column: identity[column] for column in ("item_id", "known")}
    digest = hashlib.sha256()
    for text in _json_pieces(value):
        digest.update(text.encode())
    return digest.hexdigest()


def _json_pieces(columns: Mapping[str, pl.Series]) -> Iterator[str]:
    """The text that `sha256_json` hashes for the columns as lists, without building those."""
    for place, name in enumerate(sorted(columns)):
        yield f'{"]," if place else "{"}"{name}":['
        for start in range(0, len(columns[name]), VALUES_AT_ONCE):
            values = columns[name].slice(start, VALUES_AT_ONCE)
            yield "," if start else ""
            if values.dtype == pl.String and not values.has_nulls() and not values.str.contains(r'[^ -~]|["\\]').any():
                yield '"' + values.str.join('","').item() + '"'  # nothing needs an escape
            else:
                yield json.dumps(values.to_list(), separators=(",", ":"))[1:-1]
    yield "]}"
