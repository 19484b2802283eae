"""Users' files and folders, pinned by SHA-256. The hashes are committed; where the files lie stays at this site."""

import os
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import Field

from controlarm.errors import UserError
from controlarm.provenance.atomic import write_bytes
from controlarm.provenance.formats import read_json, read_record, write_json
from controlarm.provenance.hashes import sha256_file, sha256_json
from controlarm.provenance.site import keep_out_of_git, site_folder
from controlarm.settings import Settings

FORMAT_VERSION = 1
OUTPUTS = ("data", "metrics", "plots")
# By kind, the site's folder of records and the field that holds the path. Decisions are small, so a copy is kept.
RECORDS = {
    "source": ("sources", "folder"),
    "corpus": ("corpora", "file"),
    "table": ("rewrites/places", "path"),
    "tables": ("rewrites/folders", "path"),
    "set": ("leakage", "path"),
    "decisions": ("decisions", None),
}


class Pinned(Settings):
    sha256: str = Field(pattern="^[0-9a-f]{64}$")


@dataclass(frozen=True)
class Place:
    """Where this site has the file or folder `name`. `command` tells the site so, and with --replace pins it anew."""

    root: Path
    kind: Literal["source", "corpus", "table", "tables", "set", "decisions"]
    name: str
    command: str = ""
    shown_as: str = ""

    @property
    def record(self) -> Path:
        return site_folder(self.root) / RECORDS[self.kind][0] / f"{self.name}.json"

    @property
    def last_check(self) -> Path:
        return site_folder(self.root) / "checked" / f"{self.kind}-{self.name}.json"

    def remember(self, path: Path) -> None:
        self.last_check.unlink(missing_ok=True)
        if field := RECORDS[self.kind][1]:
            keep_out_of_git(path, self.root)
            write_json(self.record, {"format_version": FORMAT_VERSION, field: str(path.resolve())})
        else:
            write_bytes(self.record, path.read_bytes())

    def find(self) -> Path:
        path, field = self.record, RECORDS[self.kind][1]
        if field and path.exists():
            path = Path(read_record(path, FORMAT_VERSION)[field])
        if not path.exists():
            what = f"{'folder' if field == 'folder' else 'file'} for the {self.kind} {self.shown_as or self.name}"
            raise UserError(f"this site has no {what}; run `{self.command}`")
        return path

    def locate(self, sha256: str | None, within: str = "", digest: Callable[[Path], str] = sha256_file) -> Path:
        """The file, or the one `within` the folder, once its bytes have been checked against the pin."""
        path = self.find() / within
        if (found := digest(path) if path.exists() or "*" in path.name else None) != sha256:
            change = f"its SHA-256 is {found}, not the pinned {sha256}" if found else "it is gone"
            command = self.command + (" --replace" if RECORDS[self.kind][1] else "")
            raise UserError(f"{path} has changed since it was pinned ({change}); restore it, or run `{command}`")
        return path

    def note_check(self, pins: object, names: Collection[str]) -> None:
        """The files have just been found to be those of `pins`. `names` are the ones in the folder that count."""
        self._note(sha256_json([pins, _listing(self.find())]), pins, names)

    def require_unchanged(self, pins: object, check: Callable[[Path], Collection[str]]) -> None:
        """Quick until a file is touched. Then `check` holds the path against the pins, and names the files that count.

        A site that was never told the place is left alone: it may have pulled all that it needs.
        """
        if not self.record.exists():
            return
        path = self.find()
        last = read_json(self.last_check) if self.last_check.exists() else {}
        if last.get("state") != (state := sha256_json([pins, _listing(path)])):
            names = set(check(path))
            for name in sorted(names ^ set(last["names"])) if last.get("pins") == sha256_json(pins) else []:
                change = "added to" if name in names else "removed from"
                raise UserError(
                    f"{name} was {change} {path} since it was pinned; undo that, or run `{self.command} --replace`"
                )
            self._note(state, pins, names)

    def _note(self, state: str, pins: object, names: Collection[str]) -> None:
        write_json(self.last_check, {"state": state, "pins": sha256_json(pins), "names": sorted(names)})


def until_touched(root: Path, folder: Path, digest: Callable[[Path], str]) -> str:
    """The folder's digest, which is computed again only once one of its files has been touched."""
    kept = site_folder(root) / "checked" / f"folder-{sha256_json(str(folder.resolve()))}.json"
    state = sha256_json(_listing(folder))
    if not kept.exists() or read_json(kept)["state"] != state:
        write_json(kept, {"state": state, "sha256": digest(folder)})
    return str(read_json(kept)["sha256"])


def keep_places_out_of_git(root: Path) -> None:
    """Release 0.1.0 named them in .gitignore alone."""
    for folder, field in RECORDS.values():
        for record in (site_folder(root) / folder).glob("[!.]*.json") if field else []:
            with suppress(UserError):  # git tracks it already
                keep_out_of_git(Path(read_record(record, FORMAT_VERSION)[str(field)]), root)


def _listing(path: Path) -> list[tuple[str, int, int, int]]:
    """No program can write to a file and put its ctime back."""
    found: list[tuple[str, int, int, int]] = []
    entries: list[os.DirEntry[str] | Path] = [*os.scandir(path)] if path.is_dir() else [path]
    for entry in entries:
        if entry.is_dir() and not entry.name.startswith("."):
            found += _listing(Path(entry))
        elif entry.is_file():
            status = entry.stat()
            found.append((os.fspath(entry), status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    return sorted(found)


def check_place(path: Path, root: Path) -> None:
    """Refuse a place for a user's files that holds one of the project's studies, or that DVC may clear."""
    path, root = path.resolve(), root.resolve()
    for study in root, *(pipeline.parent for pipeline in root.glob("studies/*/dvc.yaml")):
        if study.is_relative_to(path):
            raise UserError(f"{path} holds the study itself; use a folder of its own")
        if any(path.is_relative_to(study / name) for name in OUTPUTS):
            raise UserError(f"{path} is among the study's outputs, which `dvc repro` deletes; use another folder")
