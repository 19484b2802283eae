"""Users' files and folders. Their hashes are committed; where they lie stays at this site."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from controlarm.errors import UserError
from controlarm.provenance.formats import read_record, write_json
from controlarm.provenance.hashes import sha256_file

FORMAT_VERSION = 1
OUTPUTS = ("data", "metrics", "plots")


@dataclass(frozen=True)
class Place:
    """A `record` in the site's folder, whose `field` says where one file or folder lies."""

    record: Path
    field: Literal["file", "folder", "path"]

    def remember(self, path: Path) -> None:
        write_json(self.record, {"format_version": FORMAT_VERSION, self.field: str(path.resolve())})

    def find(self) -> Path | None:
        """None if the site was never told, or if it is no longer there."""
        if not self.record.exists():
            return None
        path = Path(read_record(self.record, FORMAT_VERSION)[self.field])
        return path if (path.is_dir() if self.field == "folder" else path.is_file()) else None


def require_unchanged(file: Path, sha256: str | None, command: str) -> Path:
    """`command` is the one that pins the file anew."""
    if sha256_file(file) != sha256:
        raise UserError(f"{file} has changed since it was pinned; restore it, or run `{command}`")
    return file


def check_place(path: Path, root: Path) -> None:
    """Refuse a place for a user's files that holds one of the project's studies, or that DVC may clear."""
    path, root = path.resolve(), root.resolve()
    for study in root, *(pipeline.parent for pipeline in root.glob("studies/*/dvc.yaml")):
        if study.is_relative_to(path):
            raise UserError(f"{path} holds the study itself; use a folder of its own")
        if any(path.is_relative_to(study / name) for name in OUTPUTS):
            raise UserError(f"{path} is among the study's outputs, which `dvc repro` deletes; use another folder")
