"""Users' files and folders, pinned by SHA-256. The hashes are committed; where the files lie stays at this site."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import Field

from controlarm.errors import UserError
from controlarm.provenance.atomic import write_bytes
from controlarm.provenance.formats import read_record, write_json
from controlarm.provenance.hashes import sha256_file
from controlarm.provenance.site import keep_out_of_git, site_folder
from controlarm.settings import Settings

FORMAT_VERSION = 1
OUTPUTS = ("data", "metrics", "plots")
# By kind, the site's folder of records and the field that holds the path. Decisions are small, so a copy is kept.
RECORDS = {
    "source": ("sources", "folder"),
    "corpus": ("corpora", "file"),
    "table": ("rewrites/places", "path"),
    "decisions": ("decisions", None),
}


class Pinned(Settings):
    sha256: str = Field(pattern="^[0-9a-f]{64}$")


@dataclass(frozen=True)
class Place:
    """Where this site has the file or folder `name`. `command` tells the site so, and with --replace pins it anew."""

    root: Path
    kind: Literal["source", "corpus", "table", "decisions"]
    name: str
    command: str = ""
    shown_as: str = ""

    @property
    def record(self) -> Path:
        return site_folder(self.root) / RECORDS[self.kind][0] / f"{self.name}.json"

    def remember(self, path: Path) -> None:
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
        if (found := digest(path) if path.exists() else None) != sha256:
            change = f"its SHA-256 is {found}, not the pinned {sha256}" if found else "it is gone"
            command = self.command + (" --replace" if RECORDS[self.kind][1] else "")
            raise UserError(f"{path} has changed since it was pinned ({change}); restore it, or run `{command}`")
        return path


def check_place(path: Path, root: Path) -> None:
    """Refuse a place for a user's files that holds one of the project's studies, or that DVC may clear."""
    path, root = path.resolve(), root.resolve()
    for study in root, *(pipeline.parent for pipeline in root.glob("studies/*/dvc.yaml")):
        if study.is_relative_to(path):
            raise UserError(f"{path} holds the study itself; use a folder of its own")
        if any(path.is_relative_to(study / name) for name in OUTPUTS):
            raise UserError(f"{path} is among the study's outputs, which `dvc repro` deletes; use another folder")
