"""The members of a tar file, read in any order without unpacking it."""

import gzip
import shutil
import tarfile
import tempfile
import zlib
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import IO

from controlarm.errors import UserError
from controlarm.tables.shards import is_hidden

TAR_SUFFIXES = (".tar", ".tar.gz", ".tgz")


@dataclass(frozen=True)
class Member:
    name: str
    offset: int
    size: int


def is_tar(path: Path) -> bool:
    return path.name.lower().endswith(TAR_SUFFIXES)


def members(path: Path) -> list[Member]:
    """Its files, in their order. A link has the bytes of its target."""
    found = []
    try:
        with tarfile.open(_plain(path), "r:") as archive:
            for entry in archive:
                name = entry.name.removeprefix("./")
                if not is_hidden(name) and (content := archive.extractfile(entry)):
                    found.append(Member(name, content.raw.offset, content.raw.size))  # type: ignore[attr-defined]
    except (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError, KeyError) as error:
        raise UserError(f"{path} is damaged, or is not a tar file; copy it again") from error
    return found


def read_member(path: Path, member: Member) -> bytes:
    with _plain(path).open("rb") as file:
        file.seek(member.offset)
        return file.read(member.size)


def _plain(path: Path) -> Path:
    return path if path.suffix.lower() == ".tar" else Path(_unzipped(path, path.stat().st_mtime_ns).name)


@lru_cache(maxsize=8)
def _unzipped(path: Path, version: int) -> IO[bytes]:
    """A compressed file can only be read from its start, so it is copied once into a temporary file."""
    copy = tempfile.NamedTemporaryFile(suffix=".tar")  # noqa: SIM115
    with gzip.open(path) as file:
        shutil.copyfileobj(file, copy)
    copy.flush()
    return copy
