"""A user's own tables, to one identity table."""

import sys
from collections.abc import Mapping
from pathlib import Path

import polars as pl

from controlarm.errors import UserError
from controlarm.sources.identity import SPLITS, build_identity, shares_source
from controlarm.sources.own_conflicts import refuse_conflicts
from controlarm.sources.own_map import apply_source_map
from controlarm.sources.own_tables import read_items, read_source_map
from controlarm.tables.header import shown
from controlarm.tables.ids import UNKNOWN, unify


def identity_from_tables(files: Mapping[str, Path]) -> pl.DataFrame:
    """`files` has train_x, train_y and validation, and perhaps source_map.

    An item's source is its source_id, else what the map gives it. In a table that has neither, it is the item's id.
    """
    tables = {split: read_items(files[split], split) for split in SPLITS}
    names = {split: files[split].name for split in SPLITS}
    if len(set(names.values())) < len(SPLITS):
        names = {split: f"{name} ({split})" for split, name in names.items()}
    source_map = read_source_map(files["source_map"]) if "source_map" in files else None
    if source_map is not None:
        tables = apply_source_map(tables, source_map, files)
    stated = {split for split, table in tables.items() if "source_id" in table}
    sources = unify({names[split]: tables[split]["source_id" if split in stated else "item_id"] for split in SPLITS})
    refuse_conflicts(tables, sources, names, map_has_splits=source_map is not None and "split" in source_map)
    splits = {split: _with_sources(tables[split], sources[names[split]], split) for split in SPLITS}
    for other in ("validation", "train_x"):
        _explain_zero_overlap(
            splits["train_y"], splits[other], names["train_y"], names[other], {"train_y", other} <= stated
        )
    return build_identity(splits)


def _with_sources(table: pl.DataFrame, sources: pl.Series, split: str) -> pl.DataFrame:
    """The rows of one item of unknown source stay a group. A row without an id is a group of its own."""
    has_id = ~pl.col("item_id").str.to_lowercase().is_in(UNKNOWN)
    item = pl.when(has_id).then(pl.format("item:{}", "item_id")).otherwise(pl.format("row:{}", pl.int_range(pl.len())))
    return table.with_columns(
        item_id=pl.col("item_id").fill_null(""),
        source=pl.coalesce(sources, pl.format("unknown:{}:{}", pl.lit(split), item)),
        known=sources.is_not_null(),
    )


def _explain_zero_overlap(ours: pl.DataFrame, theirs: pl.DataFrame, name: str, other_name: str, stated: bool) -> None:
    """Ids of two kinds share nothing whatever the truth is, so they cannot show that the data are clean."""
    known, other_known = (rows.filter("known")["source"] for rows in (ours, theirs))
    if shares_source(ours, theirs).any():
        return
    finding = (
        f"{name} ({shown(known) or 'all unknown'}) and {other_name} ({shown(other_known) or 'all unknown'}) "
        "share no source"
    )
    if len(known) and len(other_known) and not _kinds(known, stated) & _kinds(other_known, stated):
        remedy = (
            "name the sources in one way or, if they are of unrelated collections, begin every source_id with its "
            "collection and a colon, as in wiki:12"
            if stated
            else "say where each item comes from in a source_id column or a source_map table "
            "(if these ids do name the sources, call their columns source_id)"
        )
        raise UserError(f"{finding}, and their ids are of different kinds; {remedy}")
    print(f"Note: {finding}. If they should, check that both name their sources in the same way.", file=sys.stderr)


def _kinds(ids: pl.Series, stated: bool) -> set[str]:
    """Ids without their numbers and hashes: `img_0.jpg`. Stated sources may be names, so their words go too."""
    kinds = ids.str.to_lowercase().str.replace_all("[0-9a-f]{8,}|[0-9]+", "0").unique()
    if stated:
        kinds = kinds.str.replace(r"^\w+:[^/\\].*", ":").str.replace_all(r"\p{L}[\p{L}\p{M} ]*", "a")
    return set(kinds)
