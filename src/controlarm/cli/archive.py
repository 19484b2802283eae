"""A study's archive of all that controlarm shipped, and the copy of the package that is unpacked from it.

Git keeps the archive and ignores the copy. Stages run this file from the archive, so it imports nothing of ours.
"""

import hashlib
import json
import os
import shutil
import sys
import zipfile
from collections.abc import Mapping
from pathlib import Path

ARCHIVE = "controlarm.zip"
PACKAGE = "src/controlarm"
UNPACKED = f"{PACKAGE}/.unpacked.json"


def read_archive(study: Path) -> dict[str, bytes]:
    with zipfile.ZipFile(study / ARCHIVE) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def write_archive(study: Path, files: Mapping[str, bytes]) -> None:
    """No dates and no compression: equal files give equal bytes, and git stores two versions as a difference."""
    scratch = study / f".partial-{ARCHIVE}"
    with zipfile.ZipFile(scratch, "w") as archive:
        for name in sorted(files):
            archive.writestr(zipfile.ZipInfo(name), files[name])
    scratch.replace(study / ARCHIVE)


def package_files(package: Path) -> dict[str, bytes]:
    """By their names in a study, without what Python, editors and systems leave behind."""
    files = {}
    for path in package.rglob("*"):
        parts = path.relative_to(package).parts
        if not any(part[0] in ".#" or part[-1] == "~" or part == "__pycache__" for part in parts) and path.is_file():
            files["/".join([PACKAGE, *parts])] = path.read_bytes()
    return files


def digests(files: Mapping[str, bytes]) -> dict[str, str]:
    return {name: hashlib.sha256(content).hexdigest()[:16] for name, content in sorted(files.items())}


def synchronise(study: Path) -> None:
    """Make the copy and the archive agree. An edit of the copy goes into the archive, so that a clone has it too."""
    import fcntl  # which Windows lacks

    folder = os.open(study, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        _synchronise(study)
    finally:
        os.close(folder)


def unpack(study: Path, files: Mapping[str, bytes]) -> None:
    """Replace the copy, by renaming, so that a half-written file is never taken for an edit."""
    package = {name: content for name, content in files.items() if name.startswith(f"{PACKAGE}/")}
    scratch = study / "src/.partial-controlarm"
    shutil.rmtree(scratch, ignore_errors=True)
    notes = {UNPACKED: json.dumps(digests(package)).encode(), f"{PACKAGE}/.gitignore": b"*\n", ".gitignore": b"*\n"}
    for name, content in (notes | package).items():
        (scratch / name).parent.mkdir(parents=True, exist_ok=True)
        (scratch / name).write_bytes(content)
    if (study / PACKAGE).exists():
        (study / PACKAGE).rename(scratch / "old")
    (scratch / PACKAGE).rename(study / PACKAGE)
    shutil.rmtree(scratch)


def _synchronise(study: Path) -> None:
    files, copy = read_archive(study), package_files(study / PACKAGE)
    packed = digests({name: content for name, content in files.items() if name.startswith(f"{PACKAGE}/")})
    unpacked = json.loads((study / UNPACKED).read_bytes()) if (study / UNPACKED).exists() else {}
    found = digests(copy)
    edited = [name for name, digest in found.items() if digest not in (packed.get(name), unpacked.get(name))]
    if edited and packed != unpacked:
        sys.exit(
            f"Error: both {edited[0]} and {ARCHIVE} have changed; move {study / PACKAGE} elsewhere, "
            "run again to unpack it afresh, and then repeat your edit"
        )
    if edited:
        write_archive(study, files | copy)
        packed = unpacked = packed | found
        (study / UNPACKED).write_text(json.dumps(packed))
        print(f"{ARCHIVE} now holds your edit of {', '.join(edited)}. Commit it, or undo it with git.", file=sys.stderr)
    if not found == packed == unpacked:
        unpack(study, files | {name: copy[name] for name in edited})
