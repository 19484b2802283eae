"""A set from a path: a folder or archive of images, a table, embeddings, or shards of any of these."""

import re
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from controlarm.embeddings.cache_columns import ARRAY_SUFFIXES, has_vectors
from controlarm.embeddings.image_files import SUFFIXES, ImageFile, image_columns, list_images
from controlarm.errors import UserError
from controlarm.leaks.audit.items import Columns, Items, table_parts
from controlarm.leaks.audit.memory import items_of_array, unit_rows
from controlarm.tables.header import column_key, shown
from controlarm.tables.read import read_table, table_columns
from controlarm.tables.shards import is_hidden, is_pattern, shards_of
from controlarm.tables.tar import is_tar
from controlarm.tables.typed import scan_parquet

# Labels and the like, which often lie among images.
NO_IMAGES = ("", ".csv", ".db", ".ini", ".json", ".jsonl", ".md", ".parquet", ".tar", ".tsv", ".txt", ".xml", ".yaml")
TEXT_LIKE = "text|sentence|caption|question|prompt|content|review|body|document|passage|premise|input"


def read_items(path: Path, columns: Columns) -> Items:
    if not path.exists() and not (is_pattern(path) and shards_of(path)):
        raise UserError(f"there is no file or folder {path}; check its name")
    if path.suffix.lower() == ".zip" or path.is_dir():
        images = list_images(path, columns.image)
        if path.is_file() or not shards_of(path) or any(file.shard is None for file in images):
            return _loose_images(path, images, columns)
    first = shards_of(path)[0]
    if first.suffix.lower() in ARRAY_SUFFIXES:
        return _array(path, first, columns)
    return _table(path, first, columns)


def _loose_images(path: Path, images: list[ImageFile], columns: Columns) -> Items:
    if not images:
        raise UserError(f"{path} holds no images ({', '.join(SUFFIXES)}), tables or embeddings; check its name")
    if columns.required():
        raise UserError(
            f"{path} holds images, and so no column {columns.required()[0]}; "
            "give a table instead, and name its column of image paths with --image"
        )
    others = Counter(
        file.suffix.lower()
        for file in (path.rglob("*") if path.is_dir() else ())
        if not file.name.lower().endswith(SUFFIXES) and file.suffix.lower() not in NO_IMAGES and file.is_file()
        if not is_hidden(file.relative_to(path).as_posix())
    )
    notes = (
        f"Files of another kind in {path} were not compared: {count:,} {kind}." for kind, count in others.most_common(3)
    )
    return Items(str(path), path, images=images, notes=tuple(notes))


def _array(path: Path, first: Path, columns: Columns) -> Items:
    from controlarm.embeddings.cache_ids import cache_ids, ids_beside

    beside, parts = ids_beside(path), {}
    if beside and columns.required():
        parts = table_parts(read_table(beside, columns.required(), columns.optional()), columns)
    elif beside:
        parts = {"ids": cache_ids(path, beside).to_series()}
    elif columns.required():
        raise UserError(f"{path} has no column {columns.required()[0]}; put a table {path.stem}_ids.csv beside it")
    if first == path and (pixels := _pixels(path)) is not None:
        return Items(str(path), path, images=items_of_array(pixels, str(path)).images, **parts)
    return Items(str(path), path, embeddings=_embeddings(path, columns), **parts)


def _pixels(path: Path) -> Any:
    """An array of images, as small data sets are often kept."""
    try:
        array = np.load(path, mmap_mode="r") if path.suffix.lower() == ".npy" else None
    except (ValueError, EOFError):
        return None  # the reader of embeddings says what is wrong
    return array if array is not None and array.ndim > 2 and array.dtype.kind == "u" else None


def _embeddings(path: Path, columns: Columns) -> Any:
    from controlarm.embeddings.caches import open_cache

    try:
        return unit_rows(open_cache(path, columns.embedding), str(path))
    except UserError as error:  # the reader names the option of `source add`
        raise UserError(re.sub("--column( embedding=)?", "--embedding ", str(error)).strip()) from error


def _table(path: Path, first: Path, columns: Columns) -> Items:
    is_parquet, parts = first.suffix.lower() == ".parquet", dict[str, Any]()
    if (is_tar(first) or (is_parquet and image_columns(first))) and (images := list_images(path, columns.image)):
        parts["images"] = images
    header = table_columns(path, [*columns.required(), *columns.optional()])
    usual = [name for name in columns.optional() if name in map(column_key, header)]
    if is_tar(first) and "images" in parts:  # its samples need not each have one image and one record
        usual = []
    required = [name for name in columns.required() if not ("images" in parts and name == columns.image)]
    if required or usual:
        table = read_table(path, required, columns.optional())
        parts |= table_parts(table, columns)
        if columns.image and "images" not in parts:
            parts["images"] = _named_images(table[columns.image], first.parent, path)
    if is_parquet and (columns.embedding or _holds_embeddings(first, alone=not parts.keys() & {"texts", "images"})):
        parts["embeddings"] = _embeddings(path, columns)
    if not parts:
        raise UserError(
            f"{path} has no column named text or id (it has {shown(header, 8) or 'nothing'}); "
            "name its column with --text, --id or --image"
        )
    notes = []
    if not parts.keys() & {"texts", "images", "embeddings"}:
        passed = [name for name in header if re.search(f"{TEXT_LIKE}|image|path|file", column_key(name))]
        if passed := [name for name in passed if column_key(name) not in map(column_key, [*required, *usual])]:
            notes.append(f"{path}: {shown(passed)} was not compared. To compare it, name it with --text or --image.")
    return Items(str(path), path, **parts, notes=tuple(notes))


def _holds_embeddings(path: Path, alone: bool) -> bool:
    """Beside texts or images, numbers may be boxes or scores, so only a column that is named as embeddings counts."""
    if alone:
        return has_vectors(path)
    schema = scan_parquet(path)[1]
    return has_vectors(path) and any(
        dtype.is_nested() and re.search("(?i)emb|vec", name) for name, dtype in schema.items()
    )


def _named_images(names: pl.Series, folder: Path, table: Path) -> list[ImageFile]:
    """Paths are taken from the table's folder."""
    files = [ImageFile(folder, name.replace("\\", "/")) for name in names.fill_null("")]
    if absent := [file.name for file in files if not (folder / file.name).is_file()]:
        raise UserError(
            f"{len(absent):,} of the images that {table} names are not in {folder.resolve()}: {shown(absent)}; "
            "give their paths from that folder"
        )
    return files
