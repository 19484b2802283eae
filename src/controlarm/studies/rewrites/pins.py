"""Users' files, pinned by SHA-256. Names and hashes are committed; where a file lies stays at this site."""

from collections.abc import Collection
from pathlib import Path

from pydantic import Field

from controlarm.errors import UserError
from controlarm.provenance.hashes import sha256_file
from controlarm.provenance.places import Place, require_unchanged
from controlarm.provenance.site import keep_out_of_git, project_root
from controlarm.settings import Settings
from controlarm.studies.rewrites.layout import site_store

TABLES = (".csv", ".tsv", ".jsonl", ".ndjson", ".json", ".parquet", ".xlsx")


class Pin(Settings):
    file: str
    sha256: str = Field(pattern="^[0-9a-f]{64}$")


def files_of(path: Path, suffixes: Collection[str] = TABLES) -> list[Path]:
    """The file itself, or the files of a folder that have one of the suffixes."""
    if path.is_file():
        return [path]
    # Excel keeps a ~$ file beside each open workbook.
    files = sorted(file for file in path.glob("[!.~]*") if file.is_file() and file.suffix.lower() in suffixes)
    if not files:
        raise UserError(f"{path} holds no file that ends in {', '.join(suffixes)}; name the folder that does")
    return files


def pin(file: Path) -> Pin:
    return Pin(file=file.name, sha256=sha256_file(file))


def remember(file: Path, pinned: Pin) -> None:
    keep_out_of_git(file, project_root())
    _place(pinned).remember(file)


def locate(pinned: Pin, command: str) -> Path:
    """A path whose bytes have been checked. `command` is the one that pins the file."""
    if not (path := _place(pinned).find()):
        raise UserError(f"this site does not know where {pinned.file} lies; run `{command}`")
    return require_unchanged(path, pinned.sha256, f"{command} --replace")


def _place(pinned: Pin) -> Place:
    return Place(site_store() / "places" / f"{pinned.sha256}.json", "path")
