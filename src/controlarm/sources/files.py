"""Where this site finds a source's pinned files."""

from collections.abc import Callable
from pathlib import Path

from controlarm.errors import UserError
from controlarm.provenance.hashes import sha256_file
from controlarm.provenance.places import Place
from controlarm.provenance.site import project_root, site_folder
from controlarm.sources.settings import PinnedFile, Source


def register_folder(root: Path, name: str, folder: Path) -> None:
    _place(root, name).remember(folder)


def source_folder(name: str) -> Path:
    if not (folder := _place(project_root(), name).find()):
        raise UserError(f"this site has no folder for the source {name}; run `controlarm source add {name} FOLDER`")
    return folder


def has_folder(source: Source) -> bool:
    return _place(project_root(), source.name).record.exists()


def locate(source: Source, file: PinnedFile, sha256: Callable[[Path], str] = sha256_file) -> Path:
    """A local path whose bytes have been checked against the pin."""
    root = project_root()
    if file.url and not has_folder(source):
        from controlarm.sources.download import download

        return download(file.url, file.path, file.sha256, site_folder(root) / "downloads")
    path = source_folder(source.name) / file.path
    if (found := sha256(path)) != file.sha256:
        raise UserError(
            f"{path} has SHA-256 {found}, not the pinned {file.sha256}; restore the file, or pin the new one with "
            f"`controlarm source add --replace {source.name} FOLDER`"
        )
    return path


def _place(root: Path, name: str) -> Place:
    return Place(site_folder(root) / "sources" / f"{name}.json", "folder")
