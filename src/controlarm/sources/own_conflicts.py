"""Ids that tie rows together where their sources do not. Going by the sources alone would hide that overlap."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, permutations, product

import polars as pl

from controlarm.errors import UserError
from controlarm.sources.own_tables import other_id_columns
from controlarm.tables.header import shown
from controlarm.tables.id_column import IdColumn, among
from controlarm.tables.ids import DISTINCT, comparison_keys, plain_keys
from controlarm.tables.respelt import respelt_pairs

IS_NUMBER = pl.col("key").str.contains("^[0-9]{1,9}$")  # only these are equal by chance
MOST_OWN_SOURCES_BY_CHANCE = 9  # two unrelated numberings agree on about one row, whatever their size


@dataclass(frozen=True)
class Side:
    name: str
    table: pl.DataFrame
    rows: pl.DataFrame  # item_id and source, and the key and source_key that they are compared by
    stated: bool

    @property
    def lists_sources(self) -> bool:
        return self.stated and self.rows["key"].equals(self.rows["source_key"])

    @cached_property
    def sources(self) -> IdColumn:
        return IdColumn(self.rows["source"], self.rows["source_key"])

    @cached_property
    def moved(self) -> pl.DataFrame:
        """The rows whose item is not its own source."""
        return self.rows.filter(pl.col("key").ne_missing(pl.col("source_key")))

    @cached_property
    def counts_rows(self) -> bool:
        """Whether it states its sources, and its item ids are only row numbers."""
        starts = (self.rows["key"].cast(pl.Int64, strict=False) - pl.int_range(len(self.rows), eager=True)).unique()
        return self.stated and starts.to_list() in ([0], [1])


def refuse_conflicts(
    tables: Mapping[str, pl.DataFrame],
    sources: Mapping[str, pl.Series],
    names: Mapping[str, str],
    map_has_splits: bool,
    distinct: bool,
) -> None:
    """`tables` and `names` are by split, and the unified `sources` by name.

    With `distinct`, the user has said that numbers and other columns which look alike mean different things.
    """
    sides = {split: _side(names[split], table, sources[names[split]]) for split, table in tables.items()}
    for one, other in permutations(sides.values(), 2):
        if not one.stated and not distinct:
            _refuse_ignored_columns(one, other)
    for side in sides.values():
        if side.stated and side.rows["key"].hash().n_unique() < len(side.rows):
            firsts = side.rows.unique("key", keep="first")
            _refuse_two_sources(firsts.join(side.rows, on="key", maintain_order="right"), side, side)
    for one, other in combinations(sides.values(), 2):
        if one.stated or other.stated:
            shared = one.rows.filter(among(one.rows["key"], other.rows["key"])).unique("key", maintain_order=True)
            theirs = other.rows.filter(among(other.rows["key"], shared["key"]))
            pairs = shared.join(theirs, on="key", maintain_order="left")
            if (
                distinct
                or map_has_splits
                or one.lists_sources
                or other.lists_sources
                or (one.counts_rows and other.counts_rows)
            ):
                pairs = pairs.filter(~IS_NUMBER)
            _refuse_two_sources(pairs, one, other)
    for one, other in product(sides.values(), repeat=2):
        if one.stated and other.stated:
            _refuse_chain(one, other, numbers_too=one is sides["train_y"] and one is not other and not distinct)
    for side in sides.values():
        if side.stated and not distinct:
            _refuse_own_chain(side, [other for other in sides.values() if other is not side])


def chain_error(item: str, source: str | None, name: str) -> UserError:
    return UserError(
        f"{shown([item])} is given as a source, yet {name} gives it the source {shown([source or 'unknown'])}; "
        "give every item the last source of such a chain or, if the two are only numbered alike, "
        "give --ids distinct"
    )


def _side(name: str, table: pl.DataFrame, sources: pl.Series) -> Side:
    stated, keys = "source_id" in table, comparison_keys(sources, name, DISTINCT)
    rows = table.select(
        "item_id",
        source=sources,
        source_key=keys,
        key=comparison_keys(table["item_id"], name, DISTINCT) if stated else keys,
    )
    return Side(name, table, rows, stated)


def _refuse_two_sources(pairs: pl.DataFrame, one: Side, other: Side) -> None:
    same = pl.col("source_key") == pl.col("source_key_right")
    if one is other:  # the rows of one item of unknown source stay together
        same = pl.col("source_key").eq_missing(pl.col("source_key_right"))
    if len(differing := pairs.filter(~same.fill_null(False))):
        item, ours, theirs = (
            shown([cell or "unknown"]) for cell in differing.select("item_id", "source", "source_right").row(0)
        )
        raise UserError(
            f"the item {item} has the source {ours} in {one.name} and {theirs} in {other.name}; give it one known "
            "source or, if these are two items, give them different ids (as train_12 and val_12), "
            "or keep source_id as the only column of ids in one table"
        )


def _refuse_chain(one: Side, other: Side, numbers_too: bool) -> None:
    """Sources of `one` that are items of `other`, where those have other sources."""
    moved = other.moved
    links = moved.filter(among(moved["key"], one.rows["source_key"]))
    if links.is_empty():
        return
    # Numbers count where they meet the items more often than those items' sources.
    meant = numbers_too and len(links) > among(moved["source_key"], one.rows["source_key"]).sum()
    if not meant or (one.counts_rows and other.counts_rows):
        links = links.filter(~IS_NUMBER)
    if len(links):
        raise chain_error(links["item_id"][0], links["source"][0], other.name)


def _refuse_own_chain(side: Side, others: list[Side]) -> None:
    """Numbers that are both sources and items of one table, where more than chance suggests a chain."""
    links = side.moved.filter(among(side.moved["key"], side.rows["source_key"]))
    if links.is_empty():
        return
    elsewhere = pl.concat(other.rows["source_key"] for other in others)
    # By chance, the links would meet the other tables as the sources that they lead to do.
    hiding = links.filter(among(links["source_key"], elsewhere) & (not among(links["key"], elsewhere).any()))
    own_sources = (side.rows["key"] == side.rows["source_key"]).sum()
    if own_sources > MOST_OWN_SOURCES_BY_CHANCE and not side.counts_rows:
        hiding = links
    if len(hiding):
        raise chain_error(hiding["item_id"][0], hiding["source"][0], side.name)


def _refuse_ignored_columns(one: Side, other: Side) -> None:
    """`one` states no sources, so a column such as image_id must not show overlap that its item ids do not."""
    if not (columns := other_id_columns(one.table)):
        return
    unmatched = one.table.filter(~among(one.rows["source_key"], other.rows["source_key"]))
    theirs = {"the ids": other.rows["source_key"]} | {
        f"the column {name}": plain_keys(other.table[name]) for name in other_id_columns(other.table)
    }
    for column in columns:
        values = IdColumn(unmatched[column], plain_keys(unmatched[column]))
        for place, others in theirs.items():
            found = values.ids.filter(among(values.keys, others)).head(1).to_list()
            if not found and place == "the ids":
                found = [pair[0] for pair in respelt_pairs(values, other.sources)]
            if found:
                raise UserError(
                    f"the column {column} of {one.name} is not read, yet it shares {shown(found[:1])} with {place} of "
                    f"{other.name}; give --column source={column} if it says where the items come from, "
                    "and otherwise --ids distinct"
                )
