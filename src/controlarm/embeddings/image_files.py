"""Image files in a folder, a zip, tar shards or Parquet shards."""

import os
import re
import threading
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import polars as pl

from controlarm.errors import UserError
from controlarm.provenance.hashes import sha256_file, sha256_json
from controlarm.tables.records import IMAGE_SUFFIXES
from controlarm.tables.shards import is_hidden, is_pattern, sha256_shards, shards_of
from controlarm.tables.tar import Member, is_tar, members, read_member
from controlarm.tables.typed import holds_files, scan_parquet

SUFFIXES = IMAGE_SUFFIXES
MOST_BYTES = 1 << 29
IMAGE_COLUMN = "image|img|jpe?g|png|webp|photo|picture"

_one_reader = threading.Lock()  # or each thread would decode the same row group


@dataclass(frozen=True)
class Cell:
    """A row of a Parquet column."""

    column: str
    row: int


@dataclass(frozen=True)
class ImageFile:
    """`name` is the image's path within `container`. In a folder of shards, it begins with the shard's name."""

    container: Path
    name: str
    shard: Path | None = field(default=None, repr=False)
    place: Member | Cell | None = field(default=None, repr=False)

    def __str__(self) -> str:
        return f"{self.container.name}/{self.name}"

    def read(self) -> bytes:
        """Raises OSError for any file that cannot be read."""
        if self.shard and isinstance(self.place, Cell):
            return _read_cell(self.shard, self.place)
        if self.shard and isinstance(self.place, Member):
            _check_size(self.place.size)
            return read_member(self.shard, self.place)
        if self.container.is_dir():
            _check_size((self.container / self.name).stat().st_size)
            return (self.container / self.name).read_bytes()
        _check_size(_zip(self.container).getinfo(self.name).file_size)
        try:
            return _zip(self.container).read(self.name)
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
            raise OSError("damaged or encrypted in its zip") from error


def list_images(container: Path, column: str | None = None) -> list[ImageFile]:
    """The images of a folder, a zip, a tar or Parquet file, or a pattern such as `train-*.parquet`.

    Those of a folder or a zip come by name, from any depth, without the hidden files that systems leave behind.
    Those of shards, also of a folder's, follow in their own order. In Parquet an image is named by its `path` or, where
    those do not tell them apart, by its row from 0; `column` chooses among several columns of images.
    """
    if is_pattern(container):
        return list(_in_shards(container, shards_of(container), column))
    if container.is_dir():
        names = sorted(name for name in _walk(container) if not is_hidden(name))
        loose = [ImageFile(container, name) for name in names if _is_image(name)]
        shards = [container / name for name in names if name.lower().endswith((".tar", ".parquet"))]
        # An archive often lies beside what it was unpacked to.
        unpacked = {file.name.rpartition("/")[2] for file in loose} if shards else set()
        packed = _in_shards(container, shards, column)
        return loose + [file for file in packed if file.name.rpartition("/")[2] not in unpacked]
    if is_tar(container) or container.suffix.lower() == ".parquet":
        return list(_in_shards(container, [container], column))
    return [ImageFile(container, name) for name in sorted(_zip(container).namelist()) if _is_image(name)]


def image_columns(path: Path) -> list[str]:
    """The columns of a Parquet file that hold images."""
    return [
        name
        for name, dtype in scan_parquet(path)[1].items()
        if (holds_files(dtype) and "audio" not in name.lower())
        or (dtype == pl.Binary and re.search(IMAGE_COLUMN, name.lower()))
    ]


def sha256_images(container: Path) -> str:
    """Of a file's bytes, or of the names and bytes of the files that hold a folder's images."""
    if not container.is_dir():
        return sha256_shards(container)
    files = {file.shard or container / file.name for file in list_images(container)}
    return sha256_json({file.relative_to(container).as_posix(): sha256_file(file) for file in files})


def _is_image(name: str) -> bool:
    return name.lower().endswith(SUFFIXES) and not is_hidden(name)


def _check_size(size: int) -> None:
    if size > MOST_BYTES:
        raise OSError(f"larger than {MOST_BYTES:,} bytes")


def _walk(folder: Path) -> Iterator[str]:
    for place, _, names in os.walk(folder, followlinks=True):
        inner = Path(place).relative_to(folder)
        yield from ((inner / name).as_posix() for name in names)


def _in_shards(container: Path, shards: list[Path], column: str | None) -> Iterator[ImageFile]:
    for shard in shards:
        above = container if container.is_dir() else container.parent
        prefix = "" if shard == container else f"{shard.relative_to(above).as_posix()}/"
        if is_tar(shard):
            images = (member for member in members(shard) if _is_image(member.name))
            yield from (ImageFile(container, prefix + member.name, shard, member) for member in images)
        elif columns := [name for name in image_columns(shard) if column in (None, name)]:
            chosen = "image" if "image" in columns else columns[0]
            for row, name in enumerate(_names_of_rows(shard, chosen)):
                yield ImageFile(container, prefix + name, shard, Cell(chosen, row))


def _names_of_rows(shard: Path, column: str) -> list[str]:
    table, schema = scan_parquet(shard)
    dtype = schema[column]
    if isinstance(dtype, pl.Struct) and "path" in dtype.to_schema():
        paths = _parquet(shard).read([f"{column}.path"]).flatten().column(0).to_pylist()
        if all(paths) and len(set(paths)) == len(paths):
            return list(paths)
    return [str(row) for row in range(table.select(pl.len()).collect().item())]


def _parquet(path: Path) -> Any:
    from pyarrow.parquet import ParquetFile  # unlike polars, it reads one field of a struct, and one row group

    return ParquetFile(path)


def _read_cell(shard: Path, cell: Cell) -> bytes:
    with _one_reader:
        version = shard.stat().st_mtime_ns
        group, start = next(place for place in _group_starts(shard, version) if place[1] <= cell.row)
        value = _row_group(shard, version, cell.column, group)[cell.row - start].as_py()
    content = value.get("bytes") if isinstance(value, dict) else value
    if not content:
        raise OSError("its row holds no bytes")
    return bytes(content)


@lru_cache(maxsize=1024)
def _group_starts(shard: Path, version: int) -> list[tuple[int, int]]:
    """Each row group with its first row, from the last to the first."""
    metadata, starts = _parquet(shard).metadata, [0]
    for group in range(metadata.num_row_groups - 1):
        starts.append(starts[-1] + metadata.row_group(group).num_rows)
    return list(enumerate(starts))[::-1]


@lru_cache(maxsize=4)
def _row_group(shard: Path, version: int, column: str, group: int) -> Any:
    return _parquet(shard).read_row_group(group, [column]).column(0)


def _zip(path: Path) -> zipfile.ZipFile:
    status = path.stat()
    return _open_zip(path, status.st_mtime_ns, status.st_size)


@lru_cache(maxsize=8)
def _open_zip(path: Path, *version: int) -> zipfile.ZipFile:
    """Kept open, because reading the directory of a large zip takes longer than embedding an image."""
    try:
        return zipfile.ZipFile(path)
    except zipfile.BadZipFile as error:
        raise UserError(f"{path} is damaged, or is not a zip; copy it again") from error
