"""A training or test set: the parts that an audit compares, and each row's label or partner."""

import os
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import polars as pl

from controlarm.embeddings.cache_columns import ARRAY_SUFFIXES
from controlarm.embeddings.cache_ids import ids_beside
from controlarm.embeddings.image_files import list_images, sha256_images
from controlarm.errors import UserError
from controlarm.leaks.audit.files import read_items
from controlarm.leaks.audit.items import Columns, Items
from controlarm.leaks.audit.memory import held_items
from controlarm.provenance.pins import Place
from controlarm.provenance.site import project_root
from controlarm.studies.leakage.demo import demo_tables
from controlarm.studies.leakage.settings import Design, Reading
from controlarm.tables.header import column_key, shown
from controlarm.tables.read import read_table, table_columns
from controlarm.tables.shards import sha256_shards, shards_of

LABEL = "label"


@dataclass(frozen=True)
class Set:
    """`y` has each row's label, its partner's text or its partner's embedding; or is None, as for a list of ids."""

    items: Items
    y: Any

    def places(self) -> list[Path]:
        """Its file or folder, and those that this points to."""
        path = self.items.path
        assert path
        named = [
            file.container / file.name for file in self.items.images or () if file.container != path and not file.shard
        ]
        folders = [Path(os.path.commonpath([file.resolve().parent for file in named]))] if named else []
        return [path, *filter(None, [ids_beside(path)]), *folders]


def columns_of(reading: Reading) -> Columns:
    return Columns(reading.text, reading.id, reading.group, reading.image, reading.embedding)


def place_of(root: Path, source: str, sha256: str) -> Place:
    return Place(root, "set", sha256, f"controlarm leakage add {source} TRAIN TEST", source)


def sha256_set(path: Path) -> str:
    return sha256_images(path) if path.is_dir() and list_images(path) else sha256_shards(path)


def load_sets(design: Design) -> list[Set]:
    """The training set and the test set, once their files have been checked against their pins."""
    source, root = design.source, project_root(design.folder)
    if source.world:
        tables = zip(("the training set", "the test set"), demo_tables(source.world), strict=True)
        return [Set(held_items(table, name, Columns()), table[LABEL]) for name, table in tables]
    paths = [
        [place_of(root, design.params.source, pin.sha256).locate(pin.sha256, digest=sha256_set) for pin in pins]
        for pins in (source.sets["train"], source.sets["test"])
    ]
    return read_sets([own[0] for own in paths], source.reading)


def read_sets(paths: list[Path], reading: Reading) -> list[Set]:
    train, test = sets = [_read_set(path, reading) for path in paths]
    for each in sets:
        if len(repeated := each.items.names.filter(~each.items.names.is_first_distinct())):
            raise UserError(
                f"{each.items.label} repeats the id {shown(repeated.unique(maintain_order=True))}, so a mask could not "
                "name its rows; name a column of distinct ids with --id, and shared ones with --group"
            )
    if (train.y is None) != (test.y is None):
        lacking = train if train.y is None else test
        raise UserError(f"only one set has labels, and {lacking.items.label} has none; name their column with --label")
    if train.y is not None and not reading.pair and not test.y.is_in(train.y.implode()).any():
        raise UserError(
            f"no label of the test set ({shown(test.y.unique(maintain_order=True))}) is among those of the training "
            f"set ({shown(train.y.unique(maintain_order=True))}); spell them alike, or use --pair for texts"
        )
    return sets


def _read_set(path: Path, reading: Reading) -> Set:
    columns = columns_of(reading)
    items, column = read_items(path, columns), reading.pair or reading.label
    if items.images and not (columns.required() or any(file.shard for file in items.images)):
        if column:
            raise UserError(f"{path} holds images, and so no column {column}; their folders are their labels")
        folders = pl.Series([PurePosixPath(file.name).parent.name for file in items.images])
        return Set(items, folders if folders.n_unique() > 1 else None)
    table = ids_beside(path) or path
    if reading.pair and _holds_vectors(table, reading.pair):
        return Set(items, read_items(path, Columns(embedding=reading.pair)).embeddings)
    if not column and (_is_array(table) or LABEL not in map(column_key, table_columns(table, [LABEL]))):
        return Set(items, None)
    column = column or LABEL
    y = read_table(table, list(dict.fromkeys([*columns.required(), column])), columns.optional())[column]
    if len(y) != len(items) or y.has_nulls():
        blank = y.null_count() or abs(len(items) - len(y))
        raise UserError(f"{blank:,} rows of {table} have no {column}, or nothing else; fill them in or delete them")
    return Set(items, y)


def _is_array(path: Path) -> bool:
    return any(file.suffix.lower() in ARRAY_SUFFIXES for file in shards_of(path)[:1])


def _holds_vectors(table: Path, column: str) -> bool:
    first = shards_of(table)[0]
    dtype = pl.read_parquet_schema(first).get(column) if first.suffix.lower() == ".parquet" else None
    return isinstance(dtype, pl.List | pl.Array) and dtype.inner.is_float()
