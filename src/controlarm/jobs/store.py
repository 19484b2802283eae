"""Finished jobs, one folder each, named by a hash of the job's key and of the platform that ran it."""

import json
import shutil
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock

from controlarm.errors import UserError
from controlarm.provenance.atomic import write_bytes
from controlarm.provenance.formats import json_bytes, read_record, write_json
from controlarm.provenance.hashes import sha256_file, sha256_json

FORMAT_VERSION = 1
RECORD = ".job.json"


@dataclass(frozen=True)
class StoredJob:
    """The record of a finished job. `files` holds the SHA-256 of each file in `folder`, by name."""

    folder: Path
    name: str
    key: str
    group: str
    platform: dict[str, Any]
    seconds: float
    finished: str
    execution: dict[str, Any]
    tags: dict[str, Any]
    files: dict[str, str]


def folder_of(store: Path, function: str, key: str, platform: Mapping[str, Any]) -> Path:
    return store / sha256_json([FORMAT_VERSION, function, key, platform])


def read_stored(folder: Path) -> StoredJob:
    """Read the record of a job, without hashing its files."""
    if (folder / RECORD).is_file():
        record = read_record(folder / RECORD, FORMAT_VERSION)
        if record.pop("sha256", None) == sha256_json([folder.name, record]):
            return StoredJob(folder, **record)
    raise UserError(f"the record of the stored job {folder} is damaged; delete that folder, and the job will run again")


def stored_jobs(store: Path) -> list[StoredJob]:
    """The records of all finished jobs, oldest first."""
    folders = (folder for folder in store.glob("?" * 64) if folder.is_dir())
    return sorted(map(read_stored, folders), key=lambda job: (job.finished, job.name, job.folder))


def is_intact(folder: Path) -> bool:
    try:
        return all(sha256_file(folder / name) == digest for name, digest in read_stored(folder).files.items())
    except (UserError, OSError):
        return False


def keep(job: StoredJob, contents: Mapping[str, bytes]) -> None:
    """Store a job whole or not at all. An intact copy that another run stored first stays, since it may be in use."""
    store = job.folder.parent
    # Only the holder of the lock writes here, so whatever it finds was left by a run that was killed.
    scratch = store / ".partial"
    try:
        with FileLock(store / ".lock"):
            if is_intact(job.folder):
                return
            try:
                shutil.rmtree(scratch, ignore_errors=True)
                _write(job, contents, scratch)
                shutil.rmtree(job.folder, ignore_errors=True)
                scratch.rename(job.folder)
            finally:
                shutil.rmtree(scratch, ignore_errors=True)
    except OSError as error:
        raise UserError(
            f"cannot store {job.name} in {store}: {error.strerror or error}; "
            "mend that and run again, which repeats only the unfinished jobs"
        ) from error


def _write(job: StoredJob, contents: Mapping[str, bytes], folder: Path) -> None:
    for name, content in contents.items():
        write_bytes(folder / name, content)
    fields = {name: value for name, value in asdict(job).items() if name != "folder"}
    record = json.loads(json_bytes(fields))  # hashed as it will be read: JSON turns keys into text
    checksum = sha256_json([job.folder.name, record])
    write_json(folder / RECORD, {"format_version": FORMAT_VERSION, **record, "sha256": checksum})
