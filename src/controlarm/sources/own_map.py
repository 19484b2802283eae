"""Applying a source map. Where it could be read in two ways, one of them hides overlap, so it is refused."""

from collections.abc import Mapping
from pathlib import Path

import polars as pl

from controlarm.errors import UserError
from controlarm.sources.own_conflicts import IS_NUMBER, chain_error
from controlarm.tables.header import shown
from controlarm.tables.id_column import among
from controlarm.tables.ids import DISTINCT, comparison_keys, unify

SAY_WHOSE = "give the map a column `split` that says whose item each row is: train_x, train_y or validation"


def apply_source_map(
    tables: Mapping[str, pl.DataFrame], whole: pl.DataFrame, files: Mapping[str, Path], join: str | None
) -> dict[str, pl.DataFrame]:
    """Give a source_id column to each table whose items the map lists. In the others, each id names a source."""
    name = files["source_map"].name
    whole = whole.with_columns(source_key=comparison_keys(whole["source_id"], name, join))
    shared = None if "split" in whole else _entries(whole, name, join)
    entries = {split: _entries(whole.filter(split=split), name, join) if shared is None else shared for split in tables}
    joined = {
        split: table.select("^(item|source)_id$", key=comparison_keys(table["item_id"], files[split].name, join)).join(
            entries[split].select("key", "source_key", mapped="source_id", listed=True),
            on="key",
            how="left",
            maintain_order="left",
        )
        for split, table in tables.items()
    }
    sources = whole["source_key"].drop_nulls()
    in_use = any(table["listed"].any() for table in joined.values())
    result = dict(tables)
    for split, table in joined.items():
        table_name, items = files[split].name, entries[split]["item_id"]
        if "source_id" in table:
            result[split] = tables[split].with_columns(source_id=_fill_blanks(table, table_name, name, join))
        elif table["listed"].any():
            if shared is not None and split != "train_y":
                _refuse_two_numberings(table, joined["train_y"], sources, table_name, name)
            if len(unlisted := table.filter(pl.col("listed").is_null())):
                # Such an item must not be a misspelt entry, nor plainly the same as something else.
                unify({table_name: unlisted["item_id"], name: items}, join)
                others = [other["key"] for role, other in joined.items() if role != split]
                _refuse_twins(unlisted, pl.concat([sources, *others]), table_name, name)
            result[split] = tables[split].with_columns(source_id=table["mapped"])
        elif len(items):
            names_sources = shared is not None and among(table["key"], sources).any()
            if not names_sources or (split == "train_y" and not in_use):
                raise UserError(
                    f"{name} has none of the ids of {table_name} ({shown(table['item_id'].drop_nulls())}) among its "
                    f"items ({shown(items)}); spell them alike or add them, or, if they name sources themselves, "
                    "call their column source_id"
                )
            if split == "train_y":
                unify({table_name: table["item_id"], name: items}, join)
    _refuse_chains(pl.concat(entries.values()) if shared is None else shared, joined, name, join)
    return result


def _refuse_chains(entries: pl.DataFrame, joined: Mapping[str, pl.DataFrame], name: str, join: str | None) -> None:
    """A source that the map leads on to another. A number may be an item's and a source's by chance."""
    used = [
        pl.concat([table["source_key"], comparison_keys(table["source_id"], name, join)])
        if "source_id" in table
        else table["source_key"].zip_with(table["listed"].is_not_null(), table["key"])
        for table in joined.values()
    ]
    onward = entries.filter(pl.col("key") != pl.col("source_key"), among(entries["key"], pl.concat(used)))
    items = pl.concat(table["key"] for table in joined.values())
    by_chance = IS_NUMBER & (among(onward["key"], items) | ("split" in entries or join == DISTINCT))
    if len(links := onward.filter(~by_chance)):
        raise chain_error(links["item_id"][0], links["source_id"][0], name)


def _entries(rows: pl.DataFrame, name: str, join: str | None) -> pl.DataFrame:
    keyed = rows.with_columns(key=comparison_keys(rows["item_id"], name, join)).drop_nulls("key")
    if keyed["key"].hash().n_unique() == len(keyed):
        return keyed
    entries = keyed.unique(["key", "source_key"], keep="first", maintain_order=True)
    if len(repeated := entries.filter(pl.col("key").is_duplicated())):
        first = repeated.filter(key=repeated["key"][0])
        remedy = "keep one" if "split" in rows else f"keep one or, if they are items of different tables, {SAY_WHOSE}"
        raise UserError(
            f"{name} gives the item {shown(first['item_id'].head(1))} more than one source "
            f"({shown(first['source_id'].fill_null(''))}); {remedy}"
        )
    return entries


def _fill_blanks(table: pl.DataFrame, table_name: str, map_name: str, join: str | None) -> pl.Series:
    own = comparison_keys(table["source_id"], table_name, join)
    # An item that is its own source has a source's id, which may equal the id of some other item in the map.
    if len(differing := table.filter((own != table["source_key"]) & (own != table["key"]))):
        item, ours, theirs = (shown(differing[column].head(1)) for column in ("item_id", "source_id", "mapped"))
        raise UserError(
            f"the source of {item} is {ours} in {table_name} and {theirs} in {map_name}; correct one, or {SAY_WHOSE}"
        )
    return table["source_id"].zip_with(own.is_not_null(), table["mapped"])


def _refuse_two_numberings(
    table: pl.DataFrame, train_y: pl.DataFrame, sources: pl.Series, table_name: str, map_name: str
) -> None:
    """Text 7 may describe image 3 while image 7 exists too, and then the map's row for 7 is not about image 7."""
    both = table.filter("listed", among(table["key"], sources), pl.col("key").ne_missing(pl.col("source_key")))
    if len(both) and (table["listed"].has_nulls() or among(both["key"], train_y["key"]).any()):
        raise UserError(
            f"{shown(both['item_id'], 1)} of {table_name} is both an item and a source in {map_name}, "
            f"so it is unclear which is meant; {SAY_WHOSE}"
        )


def _refuse_twins(unlisted: pl.DataFrame, elsewhere: pl.Series, table_name: str, map_name: str) -> None:
    if len(twins := unlisted.filter(among(unlisted["key"], elsewhere))):
        raise UserError(
            f"{map_name} does not list {shown(twins['item_id'], 1)} of {table_name}, yet that id also names a source "
            "or an item of another table; list every item in the map, with an empty source_id where it is unknown"
        )
