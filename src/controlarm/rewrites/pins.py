"""Users' files, pinned by SHA-256. Names and hashes are committed; where a file lies stays at this site."""

from collections.abc import Collection
from pathlib import Path

from pydantic import Field

from controlarm.errors import UserError
from controlarm.provenance.formats import read_record, write_json
from controlarm.provenance.hashes import sha256_file
from controlarm.provenance.site import keep_out_of_git, project_root, site_folder
from controlarm.rewrites import layout
from controlarm.settings import Settings

FORMAT_VERSION = 1
TABLES = (".csv", ".tsv", ".jsonl", ".ndjson", ".json", ".parquet", ".xlsx")


class Pin(Settings):
    file: str
    sha256: str = Field(pattern="^[0-9a-f]{64}$")


def site_store() -> Path:
    return site_folder(project_root()) / "rewrites"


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


def check_place(path: Path, study: Path) -> None:
    path, study = path.resolve(), study.resolve()
    if path == study or path in study.parents:
        raise UserError(f"{path} holds the study itself; use a folder of its own")
    if any(path.is_relative_to(study / name) for name in (layout.DATA, "metrics", "plots")):
        raise UserError(f"{path} is among the study's outputs, which `dvc repro` deletes; use another folder")


def remember(file: Path, pinned: Pin) -> None:
    keep_out_of_git(file, project_root())
    write_json(_place(pinned), {"format_version": FORMAT_VERSION, "path": str(file.resolve())})


def locate(pinned: Pin, command: str) -> Path:
    """A path whose bytes have been checked. `command` is the one that pins the file."""
    place = _place(pinned)
    path = Path(read_record(place, FORMAT_VERSION)["path"]) if place.exists() else None
    if not path or not path.is_file():
        raise UserError(f"this site does not know where {pinned.file} lies; run `{command}`")
    if sha256_file(path) != pinned.sha256:
        raise UserError(f"{path} has changed since it was pinned; restore it, or run `{command} --replace`")
    return path


def _place(pinned: Pin) -> Path:
    return site_store() / "places" / f"{pinned.sha256}.json"
