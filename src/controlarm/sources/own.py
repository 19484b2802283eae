"""A user's own tables, to one identity table."""

import sys
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import polars as pl

from controlarm.errors import Problems, UserError
from controlarm.sources.identity import SPLITS, build_identity
from controlarm.sources.own_conflicts import refuse_conflicts
from controlarm.sources.own_map import apply_source_map
from controlarm.sources.own_tables import USUAL, read_items, read_source_map
from controlarm.sources.settings import Reading
from controlarm.tables.header import shown
from controlarm.tables.id_column import among
from controlarm.tables.id_pair import SET_WORD
from controlarm.tables.ids import DISTINCT, UNKNOWN, unify

MOST_IDS_SORTED = 100_000


def identity_from_tables(files: Mapping[str, Path], reading: Reading = USUAL) -> pl.DataFrame:
    """`files` has train_x, train_y and validation, and perhaps source_map.

    An item's source is its source_id, else what the map gives it. In a table that has neither, it is the item's id.
    """
    problems, tables, source_map, join = Problems(), {}, None, reading.ids
    for split in SPLITS:
        with problems.noted():
            tables[split] = read_items(files[split], split, reading)
    with problems.noted():
        source_map = read_source_map(files["source_map"], reading) if "source_map" in files else None
    problems.refuse()
    names = {split: files[split].name for split in SPLITS}
    if len(set(names.values())) < len(SPLITS):
        names = {split: f"{name} ({split})" for split, name in names.items()}
    if source_map is not None:
        tables = apply_source_map(tables, source_map, files, join)
    stated = {split for split, table in tables.items() if "source_id" in table}
    columns = {names[split]: tables[split]["source_id" if split in stated else "item_id"] for split in SPLITS}
    sources = unify(columns, join)
    with problems.noted():
        refuse_conflicts(tables, sources, names, source_map is not None and "split" in source_map, join == DISTINCT)
    splits = {split: _with_sources(tables[split], sources[names[split]], split) for split in SPLITS}
    if "x_item" in splits["validation"]:
        splits = _one_row_an_item(splits)
    for other in ("validation", "train_x") if not problems else ():
        with problems.noted():
            is_stated = {"train_y", other} <= stated
            _explain_zero_overlap(splits["train_y"], splits[other], names["train_y"], names[other], is_stated, join)
    problems.refuse()
    return build_identity(splits)


def _one_row_an_item(splits: dict[str, pl.DataFrame]) -> dict[str, pl.DataFrame]:
    """Keep the first validation row of each x item. The sources of its rows become one, in every table."""
    rows = splits["validation"]
    known = rows.filter("known").select("x_item", "source", first=pl.col("source").first().over("x_item"))
    rows = rows.join(known.unique("x_item").select("x_item", "first"), on="x_item", how="left", maintain_order="left")
    rows = rows.with_columns(source=pl.coalesce("first", "source"), known=pl.col("first").is_not_null())
    splits = splits | {"validation": rows.unique("x_item", keep="first", maintain_order=True)}
    if (links := known.filter(pl.col("source") != pl.col("first"))).is_empty():
        return splits
    from controlarm.groups.components import connected_groups

    sources = pl.concat([links["first"], links["source"]]).unique(maintain_order=True)
    pairs = links.select(pl.col("source", "first").replace_strict(sources, range(len(sources)))).to_numpy()
    labels = connected_groups(len(sources), pairs)
    merged = sources.gather(np.unique(labels, return_index=True)[1][labels])
    return {split: rows.with_columns(pl.col("source").replace(sources, merged)) for split, rows in splits.items()}


def _with_sources(table: pl.DataFrame, sources: pl.Series, split: str) -> pl.DataFrame:
    """The rows of one item of unknown source stay a group. A row without an id is a group of its own."""
    if not sources.has_nulls():
        return table.with_columns(pl.col("item_id").fill_null(""), source=sources, known=True)
    has_id = ~pl.col("item_id").str.to_lowercase().is_in(UNKNOWN)
    item = pl.when(has_id).then(pl.format("item:{}", "item_id")).otherwise(pl.format("row:{}", pl.int_range(pl.len())))
    return table.with_columns(
        item_id=pl.col("item_id").fill_null(""),
        source=pl.coalesce(sources, pl.format("unknown:{}:{}", pl.lit(split), item)),
        known=sources.is_not_null(),
    )


def _explain_zero_overlap(
    ours: pl.DataFrame, theirs: pl.DataFrame, name: str, other_name: str, stated: bool, join: str | None
) -> None:
    """Ids of two kinds share nothing whatever the truth is, so they cannot show that the data are clean."""
    known, other_known = (rows.filter("known")["source"] for rows in (ours, theirs))
    if among(other_known, known).any():
        return
    finding = (
        f"{name} ({shown(known) or 'all unknown'}) and {other_name} ({shown(other_known) or 'all unknown'}) "
        "share no source"
    )
    if join != DISTINCT and len(known) and len(other_known) and not _kinds(known, stated) & _kinds(other_known, stated):
        remedy = (
            "name the sources in one way"
            if stated
            else "say where each item comes from, with --column source=NAME or --source-map FILE"
        )
        raise UserError(
            f"{finding}, and their ids are of different kinds; {remedy}, or give --ids distinct if none is shared"
        )
    print(f"Note: {finding}. If they should, check that both name their sources in the same way.", file=sys.stderr)


def _kinds(ids: pl.Series, stated: bool) -> set[str]:
    """Ids without numbers, hashes and sets' names: `img_0.jpg`. Stated sources may be names, so all words go."""
    kinds = (
        ids.gather_every(1 + len(ids) // MOST_IDS_SORTED)
        .str.to_lowercase()
        .str.replace_all("[0-9a-f]{8,}|[0-9]+", "0")
        .unique()
    )
    kinds = kinds.str.replace_all(f"(?<before>^|[^a-z])({SET_WORD})(?<after>[^a-z]|$)", "${before}set${after}")
    if stated:
        kinds = kinds.str.replace(r"^\w+:[^/\\].*", ":").str.replace_all(r"\p{L}[\p{L}\p{M} ]*", "a")
    return set(kinds)
