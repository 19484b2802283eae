"""Image files in a folder or a zip."""

import os
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path, PurePosixPath

from controlarm.errors import UserError
from controlarm.provenance.hashes import sha256_file, sha256_json

SUFFIXES = (".avif", ".bmp", ".gif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp")
MOST_BYTES = 1 << 29


@dataclass(frozen=True)
class ImageFile:
    container: Path
    name: str

    def __str__(self) -> str:
        return f"{self.container.name}/{self.name}"

    def read(self) -> bytes:
        """Raises OSError for any file that cannot be read."""
        place = self.container / self.name if self.container.is_dir() else None
        size = place.stat().st_size if place else _zip(self.container).getinfo(self.name).file_size
        if size > MOST_BYTES:
            raise OSError(f"larger than {MOST_BYTES:,} bytes")
        try:
            return place.read_bytes() if place else _zip(self.container).read(self.name)
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
            raise OSError("damaged or encrypted in its zip") from error


def list_images(container: Path) -> list[ImageFile]:
    """The images at any depth, by name, without the hidden files that systems leave behind."""
    names = _walk(container) if container.is_dir() else _zip(container).namelist()
    return [
        ImageFile(container, name)
        for name in sorted(names)
        if name.lower().endswith(SUFFIXES) and not any(part.startswith(".") for part in PurePosixPath(name).parts)
    ]


def sha256_images(container: Path) -> str:
    """Of a file's bytes, or of the names and bytes of a folder's images."""
    if not container.is_dir():
        return sha256_file(container)
    return sha256_json({file.name: sha256_file(container / file.name) for file in list_images(container)})


def _walk(folder: Path) -> Iterator[str]:
    for place, _, names in os.walk(folder, followlinks=True):
        inner = Path(place).relative_to(folder)
        yield from ((inner / name).as_posix() for name in names)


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
