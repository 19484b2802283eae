"""Data in one file, or in numbered parts: a folder of shards, or a pattern such as `train-*.parquet`."""

import re
from collections.abc import Collection
from pathlib import Path

from controlarm.errors import UserError
from controlarm.provenance.hashes import sha256_file, sha256_json

# Where a folder has several kinds, as img2dataset's has, the first of these is its data.
SHARD_KINDS = (".npy", ".pt", ".pth", ".safetensors", ".tar", ".parquet", ".jsonl", ".ndjson", ".csv", ".tsv")


def is_pattern(path: Path) -> bool:
    return "*" in path.name and not path.exists()


def is_hidden(name: str) -> bool:
    """Whether a path is among the files that systems and editors leave behind."""
    return any(part.startswith((".", "~$")) or part == "__MACOSX" for part in name.split("/"))


def shards_of(path: Path, kinds: Collection[str] = SHARD_KINDS) -> list[Path]:
    """The files behind `path`, in the order of their numbers: `part_2` goes before `part_10`. Empty if none."""
    if path.is_file():
        return [path]
    if is_pattern(path):
        files = [file for file in path.parent.glob(path.name) if file.is_file() and not is_hidden(file.name)]
    else:
        files = [file for file in path.rglob("*") if file.is_file() and not is_hidden(_inner(file, path))]
        kind = next((kind for kind in SHARD_KINDS if kind in kinds and kind in map(_kind, files)), None)
        files = [file for file in files if _kind(file) == kind]
    return sorted(files, key=lambda file: re.sub("[0-9]+", lambda number: number[0].zfill(20), file.as_posix()))


def one_series(path: Path, kinds: Collection[str] = SHARD_KINDS) -> list[Path]:
    """As `shards_of`, but it refuses a folder with both `train-0` and `test-0`, and a series that lacks shards."""
    if not (files := shards_of(path, kinds)):
        raise UserError(f"there is no file {path}; check its name and folder")
    patterns = sorted({re.sub(r"[0-9][^/]*(?=\.\w+$)", "*", _inner(file, path)) for file in files})
    if path.is_dir() and len(patterns) > 1:
        raise UserError(f"{path} holds both {patterns[0]} and {patterns[1]}; name one, as in '{path / patterns[0]}'")
    if not path.is_file() and (total := re.search("-of-([0-9]+)", files[0].name)) and len(files) < int(total[1]):
        raise UserError(f"{path} has {len(files)} of its {int(total[1])} shards; add the others")
    return files


def sha256_shards(path: Path) -> str:
    """Of a file's bytes, or of the names and bytes of its shards."""
    if path.is_dir() or is_pattern(path):
        return sha256_json({_inner(file, path): sha256_file(file) for file in shards_of(path)})
    return sha256_file(path)


def _inner(file: Path, path: Path) -> str:
    return file.relative_to(path if path.is_dir() else path.parent).as_posix()


def _kind(file: Path) -> str:
    return file.suffix.lower()
