"""The ids that come with an embedding file, and the order of rows that they give."""

import re
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from controlarm.errors import UserError
from controlarm.tables.header import ID_LIKE, column_key, shown
from controlarm.tables.id_column import IdColumn, among
from controlarm.tables.ids import DISTINCT, comparison_keys, plain_keys
from controlarm.tables.read import READERS, read_table, table_columns
from controlarm.tables.respelt import respelt_pairs
from controlarm.tables.shards import shards_of
from controlarm.tables.typed import scan_parquet

OWN_ID = ("itemid", "id")
MAY_BE_IDS = f"{ID_LIKE}|^(indexlevel[0-9]|index|idx|name|ids|source)$"


def ids_beside(path: Path) -> Path | None:
    """`NAME_ids.csv` beside `NAME.npy` or `NAME_embeddings.npy`, or the `metadata` beside clip-retrieval's shards."""
    if path.is_dir() and path.name.endswith("_emb") and shards_of(path.with_name("metadata"), READERS):
        return path.with_name("metadata")
    stem = column_key(path.stem).removesuffix("embeddings")
    files = [*path.parent.glob("*"), *(path.glob("*") if path.is_dir() else ())]
    wanted = {(path.parent, f"{stem}ids"), (path, "ids")}
    readable = [file for file in files if file.suffix.lower() in (*READERS, ".npy")]
    return next((file for file in sorted(readable) if (file.parent, column_key(file.stem)) in wanted), None)


def cache_ids(path: Path, beside: Path | None = None) -> pl.DataFrame:
    """As text, the columns that may name the rows of an embedding file: its own, or those of the file `beside` it."""
    if beside and beside.suffix.lower() == ".npy":
        try:
            return pl.DataFrame({"id": np.load(beside, allow_pickle=False).ravel().astype(str)})
        except (ValueError, EOFError) as error:
            raise UserError(f"{beside} is not a plain array of ids; save it with `ids.astype(str)`") from error
    if not beside and not any(file.suffix.lower() == ".parquet" for file in shards_of(path)):
        return pl.DataFrame()
    names = table_columns(beside or path, OWN_ID)
    ids = [name for name in names if re.search(MAY_BE_IDS, column_key(name))]
    if (first := shards_of(beside or path)[0]).suffix.lower() == ".parquet":
        schema = scan_parquet(first)[1]
        ids = [name for name in ids if name in schema and not (schema[name].is_nested() or schema[name] == pl.Binary)]
    if ids and not (beside and len(names) == 1 and re.search("[0-9.]", names[0])):  # then it is the first id
        return read_table(beside or path, ids)
    if beside and len(names) == 1 and beside.suffix.lower() in (".csv", ".tsv", ".txt"):
        return read_table(beside, ["#1"]).rename({"#1": "id"})
    if beside:
        raise UserError(f"{beside} has no column of ids (it has {shown(names, 8)}); name one of them id")
    return pl.DataFrame()


def rows_by_id(
    ids: pl.DataFrame, table: pl.DataFrame, name: str, table_name: str, join: str | None = None
) -> tuple[NDArray[np.int64], str] | None:
    """For each row of `table`, the row of the embeddings whose `ids` name it; and the column that did.

    `table` has columns of ids only, the item's first. It is None where the two have no ids of one kind.
    """

    def keys_of(column: pl.Series) -> pl.Series:
        return comparison_keys(column, f"{name}, column {column.name}", join) if join else plain_keys(column)

    ours, theirs = ({column.name: keys_of(column) for column in frame} for frame in (ids, table))
    counted = pl.int_range(len(ids), eager=True).cast(pl.String)
    # Row numbers that a program wrote beside the embeddings are no ids.
    ours = {one: keys for one, keys in ours.items() if column_key(one) in OWN_ID or not (keys == counted).all()}
    found = []
    for one, keys in ours.items():
        for other, wanted in theirs.items():
            if (rows := _rows(keys, wanted)) is not None:
                alike = column_key(one) == column_key(other) or {column_key(one), column_key(other)} <= {*OWN_ID}
                found.append(((wanted.n_unique(), alike, bool((np.diff(rows) == 1).all())), rows, one))
    if found and (best := max(found, key=lambda each: each[0]))[0][0] > min(1, len(table) - 1):
        return best[1], best[2]
    items = IdColumn(table.to_series(), next(iter(theirs.values())))
    for column, keys in ours.items():
        if not re.search("index|idx", column_key(column)):
            _refuse_near_miss(IdColumn(ids[column], keys), items, f"the column {column} of {name}", table_name, join)
    return None


def _rows(keys: pl.Series, wanted: pl.Series) -> NDArray[np.int64] | None:
    """Rows that share an id are taken in their order, or all get the one embedding that has it."""
    if keys.equals(wanted) and not keys.is_null().all():
        return np.arange(len(keys))
    if not among(wanted, keys).all():
        return None
    turn = pl.int_range(pl.len()).over("key") if keys.n_unique() < len(keys) else pl.lit(0)
    ours, theirs = (pl.DataFrame({"key": column}).with_columns(turn=turn) for column in (keys, wanted))
    rows = theirs.join(ours.with_row_index(), on=["key", "turn"], how="left", maintain_order="left")["index"]
    return None if rows.has_nulls() else rows.cast(pl.Int64).to_numpy()


def _refuse_near_miss(ids: IdColumn, items: IdColumn, name: str, table_name: str, join: str | None) -> None:
    """Ids that are nearly the table's show that the two differ, so the order of the rows cannot be trusted."""
    if join != DISTINCT and (pairs := respelt_pairs(items, ids)):
        raise UserError(
            f"{table_name} and {name} seem to spell their ids in two ways ({shown(pairs[0])}); "
            "name the part that counts with --ids REGEX, or give --ids distinct"
        )
    absent = items.ids.filter(~among(items.keys, ids.keys)).fill_null("")
    if column_key(ids.ids.name) in OWN_ID or len(absent) <= len(items.ids) / 2:
        raise UserError(
            f"{name} lacks {len(absent):,} of the ids of {table_name} ({shown(absent)}), or repeats them less often; "
            "give them the same items or, if it holds ids of another kind, drop it"
        )
