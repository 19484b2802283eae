"""Where this site finds a source's pinned files."""

from collections.abc import Callable, Collection
from pathlib import Path

from controlarm.provenance.pins import Place
from controlarm.provenance.site import project_root, site_folder
from controlarm.settings import read_yaml
from controlarm.sources.settings import PinnedFile, Source
from controlarm.tables.shards import sha256_shards


def register_folder(root: Path, name: str, folder: Path, found: Collection[str]) -> None:
    """For a folder that has just been held against the pins. `found` are its files that a source can pin."""
    place = _place(root, name)
    place.remember(folder)
    place.note_check(read_yaml(root / "conf/source" / f"{name}.yaml"), found)


def source_folder(name: str) -> Path:
    return _place(project_root(), name).find()


def has_folder(source: Source) -> bool:
    return _place(project_root(), source.name).record.exists()


def locate(source: Source, file: PinnedFile, sha256: Callable[[Path], str] = sha256_shards) -> Path:
    """A local path whose bytes have been checked against the pin."""
    root = project_root()
    if file.url and not has_folder(source):
        from controlarm.sources.download import download

        return download(file.url, file.path, file.sha256, site_folder(root) / "downloads")
    return _place(root, source.name).locate(file.sha256, file.path, sha256)


def _place(root: Path, name: str) -> Place:
    return Place(root, "source", name, f"controlarm source add {name} FOLDER")
