"""A folder of one role's reduced embeddings. Reading it needs neither torch nor the source.

It holds rows.npy, and cache.json with the hash of that file and of the cache behind it.
"""

from pathlib import Path
from typing import Any

from controlarm.errors import UserError
from controlarm.provenance.formats import read_npy, read_record, write_json
from controlarm.provenance.hashes import sha256_file

FORMAT_VERSION = 1
ROWS = "rows.npy"


def write_cache_record(folder: Path, name: str, cache_sha256: str, **more: object) -> None:
    hashes = {"cache_sha256": cache_sha256, "rows_sha256": sha256_file(folder / ROWS)}
    write_json(folder / "cache.json", {"format_version": FORMAT_VERSION, "cache": name, **hashes, **more})


def read_cache_record(folder: Path) -> dict[str, Any]:
    return read_record(folder / "cache.json", FORMAT_VERSION)


def write_ids(item_ids: list[str], folder: Path) -> None:
    write_json(folder / "ids.json", {"format_version": FORMAT_VERSION, "item_ids": item_ids}, indent=None)


def width_of(folder: Path) -> int:
    return int(read_npy(folder / ROWS).shape[1])


def common_width(folder: Path, side: str) -> int:
    """Of the side x or y, whose two roles lie in `folder`."""
    train, validation = (width_of(folder / f"{split}_{side}") for split in ("train", "validation"))
    if train != validation:
        raise UserError(
            f"train_{side} is {train} wide and validation_{side} is {validation}; embed both with one encoder"
        )
    return train
