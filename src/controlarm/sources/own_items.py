"""The texts, images and embedding rows of each item of a user's table. An item may have several rows."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath

import numpy as np
import polars as pl
from numpy.typing import NDArray

from controlarm.embeddings.cache_ids import cache_ids, rows_by_id
from controlarm.embeddings.image_files import ImageFile, list_images
from controlarm.errors import UserError
from controlarm.sources.own_tables import (
    CAPTION_NUMBER,
    ID_COLUMNS,
    IMAGE_NAMES,
    TEXT_NAMES,
    column_for,
    header_of,
    identity_columns,
    other_id_columns,
    read_rows,
    rows_of_split,
    with_item_ids,
)
from controlarm.sources.roles import Role
from controlarm.sources.settings import Reading
from controlarm.tables.header import column_key, shown
from controlarm.tables.ids import DISTINCT, comparison_keys
from controlarm.tables.read import read_table

JOINED = "joined by its column"


@dataclass(frozen=True)
class Items:
    """The items of one split, in the order of the identity table."""

    path: Path
    split: str
    reading: Reading

    @cached_property
    def table(self) -> pl.DataFrame:
        return with_item_ids(read_rows(self.path, self.split, self.reading), self.path)

    @cached_property
    def rows(self) -> NDArray[np.int64]:
        """[items, most rows of one]: each item's rows of the table, padded with -1."""
        rows = rows_of_split(self.table, self.split, self.reading)
        if "x_item" not in rows:
            return rows["row"].cast(pl.Int64).to_numpy()[:, None]
        return _padded(rows.group_by("x_item", maintain_order=True).agg("row")["row"])

    def cells(self, column: str) -> pl.Series:
        """A list of texts for each row of the table."""
        others = [name for name in (*ID_COLUMNS, "source") if column_key(name) != column_key(column)]
        return read_table(self.path, [column], others, lists=[column], keep_lists=True)[column]

    def text_column(self, role: Role) -> str:
        """A table that has texts for both sides tells them apart as text_x and text_y."""
        own = f"text_{role[-1]}"
        if column := column_for(self.path, self.split, (own, "text"), (own, *TEXT_NAMES), self.reading):
            return column
        raise UserError(
            f"{self.path} has no column named text or {own} for its {role} items; name it with --column text=NAME"
        )

    def texts(self, role: Role) -> list[list[str]]:
        cells = self.cells(self.text_column(role)).to_list()
        rows = self.rows[:, :1] if role.endswith("x") else self.rows
        return [[text for row in item if row >= 0 for text in cells[row] or ()] for item in rows.tolist()]

    def image_columns(self, role: Role) -> list[str]:
        """The columns that may name the images. Text 7 need not describe image 7, so a text's id never does."""
        own = f"image_{role[-1]}"
        if column := column_for(self.path, self.split, (own, "image"), (own, "image"), self.reading):
            return [column]
        named = identity_columns(self.path, self.split, self.reading)
        ids = [named.get(name, name) for name in ("item_id", "id", "source_id", "source")]
        names = [*(() if role == "train_y" else ids), *IMAGE_NAMES, "image_id"]
        header = {column_key(name) for name in header_of(self.path, self.reading)}
        return list(dict.fromkeys(name for name in names if column_key(name) in header or name.startswith("#")))

    def images(self, role: Role, containers: Sequence[Path]) -> tuple[list[ImageFile], str | None]:
        """Each item's image, and the column that names it. A table that holds its images needs none."""
        files = [file for container in containers for file in list_images(container)]
        if list(containers) == [self.path] and len(files) == len(self.table):
            return [files[row] for row in self.rows[:, 0]], None
        place, refusals = " or ".join(container.name for container in containers), []
        for column in self.image_columns(role):
            names = self.cells(column).list.first().fill_null("").gather(self.rows[:, 0])
            try:
                return images_named(names, files, f"{role} items of {self.path.name}", place, self.reading.ids), column
            except UserError as error:
                refusals.append(error)
        unnamed = f"{self.path} has no column named image for its {role} items; name it with --column image=NAME"
        raise refusals[0] if refusals else UserError(unnamed)

    def cache_rows(self, role: Role, cache: Path, beside: Path | None, count: int) -> tuple[NDArray[np.int64], str]:
        """As `rows`, but of an embedding file of `count` rows; and how they were found."""
        rows = self.rows[:, :1] if role.endswith("x") else self.rows
        ids = pl.DataFrame() if self.path in (cache, beside) else cache_ids(cache, beside)
        if ids.width and len(ids) != count:
            raise UserError(f"{cache} has {count:,} rows and {beside} has {len(ids):,} ids; give each row one id")
        theirs = self.table.select("item_id", "^source_id$", *other_id_columns(self.table))
        if ids.width and (joined := rows_by_id(ids, theirs, (beside or cache).name, self.path.name, self.reading.ids)):
            found = np.where(rows < 0, -1, joined[0][rows])
            found[:, 1:][found[:, 1:] == found[:, :1]] = -1  # the file may have one row for the whole item
            return found, f"{JOINED} {joined[1]}"
        if count == len(self.table):
            return rows, "in the table's order" + (f", since {shown(ids.columns)} matched no ids" if ids.width else "")
        if count == len(rows) and self.reading.planted_overlap is None:
            return np.arange(count)[:, None], "one for each item, in the table's order"
        raise UserError(
            f"{cache} has {count:,} rows and {self.path.name} has {len(self.table):,}; "
            "use the embeddings that were computed from these items, in their order or with their ids"
        )


def images_named(
    names: pl.Series, files: Sequence[ImageFile], whose: str, place: str, join: str | None
) -> list[ImageFile]:
    """A name is a file's whole path, or else its path from any folder on; with or without the suffix; or an id."""
    whole, ends = defaultdict[str, list[ImageFile]](list), defaultdict[str, list[ImageFile]](list)
    for file in files:
        parts = PurePosixPath(_normal(str(file))).parts
        for start in range(len(parts)):
            path = "/".join(parts[start:])
            for name in {path, path.rpartition(".")[0] or path}:
                (whole if start == 1 else ends)[name].append(file)
    wanted = [_normal(name) for name in names.str.replace(CAPTION_NUMBER, "${1}")]
    found = [whole.get(name) or ends.get(name) for name in wanted]
    if not all(found):
        stems = [PurePosixPath(file.name).name if join else PurePosixPath(file.name).stem for file in files]
        keys = comparison_keys(
            pl.Series([*stems, *wanted], dtype=pl.String), place, "(.*)" if join in (None, DISTINCT) else join
        )
        by_key = defaultdict(list)
        for key, file in zip(keys, files, strict=False):
            by_key[key].append(file)
        found = [each or (key and by_key.get(key)) or None for each, key in zip(found, keys[len(files) :], strict=True)]
    if absent := list(dict.fromkeys(name for name, each in zip(wanted, found, strict=True) if not each)):
        raise UserError(
            f"{len(absent):,} {whose} have no image in {place}: {shown(absent, 20)}; "
            "add the files, or take the items out of the source"
        )
    for name, each in zip(wanted, found, strict=True):
        if each and len(each) > 1:
            raise UserError(
                f"{shown(map(str, each))} could each be the image of {shown([name])} among the {whose}; "
                "keep one, or name it in full in a column `image`"
            )
    return [each[0] for each in found if each]


def _normal(name: str) -> str:
    """macOS spells accents in file names in another way, and Windows its separators."""
    return unicodedata.normalize("NFC", name).replace("\\", "/").removeprefix("./")


def _padded(lists: pl.Series) -> NDArray[np.int64]:
    counts = lists.list.len().to_numpy()
    padded = np.full((len(lists), counts.max(initial=1)), -1)
    padded[np.arange(padded.shape[1]) < counts[:, None]] = lists.explode(empty_as_null=False).to_numpy()
    return padded
