"""Users' files, pinned by SHA-256. Names and hashes are committed; where a file lies stays at this site."""

from collections.abc import Sequence
from pathlib import Path

from controlarm.errors import UserError
from controlarm.provenance.hashes import sha256_file, sha256_json
from controlarm.provenance.pins import Pinned, Place
from controlarm.provenance.site import project_root

TABLES = (".csv", ".tsv", ".jsonl", ".ndjson", ".json", ".parquet", ".xlsx")


class Pin(Pinned):
    file: str


def files_of(path: Path, kind: str = "source") -> list[Path]:
    """The file itself, or the files of a folder that can be of this kind."""
    suffixes = (*TABLES, ".txt") if kind == "corpus" else TABLES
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
    Place(project_root(), "table", pinned.sha256).remember(file)


def remember_folder(path: Path, files: Sequence[Path]) -> None:
    """So that a run notices a file that is put beside them later."""
    hashes = [sha256_file(file) for file in files]
    place = Place(project_root(), "tables", sha256_json(hashes))
    place.remember(path)
    place.note_check(hashes, [file.name for file in files])


def locate(pinned: Pin, command: str) -> Path:
    """A path whose bytes have been checked. `command` is the one that pins the file."""
    return Place(project_root(), "table", pinned.sha256, command, pinned.file).locate(pinned.sha256)
