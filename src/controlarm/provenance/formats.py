"""Stored JSON records and array bundles: byte-stable, and versioned where they outlive a run.

NumPy is imported on demand, since many stages and commands need only JSON.
"""

import io
import json
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from controlarm.errors import UserError
from controlarm.provenance.atomic import atomic_path, write_bytes

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray


class DamagedError(UserError):
    """A stored file that is not what controlarm wrote."""


def json_bytes(value: object, indent: int | None = 2) -> bytes:
    return (json.dumps(value, indent=indent, ensure_ascii=False, allow_nan=False) + "\n").encode()


def write_json(path: Path, value: object, indent: int | None = 2) -> None:
    write_bytes(path, json_bytes(value, indent))


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise DamagedError(f"{path} is damaged, or is not JSON ({error}); restore it or make it again") from error


def read_record(
    path: Path, version: int, migrations: Mapping[int, Callable[[dict[str, Any]], dict[str, Any]]] | None = None
) -> dict[str, Any]:
    """The other fields of a JSON object whose `format_version` is `version`, or one that `migrations` brings to it."""
    record = read_json(path)
    found = record.pop("format_version", None) if isinstance(record, dict) else None
    if found is None:
        raise DamagedError(f"{path} has no format_version, so controlarm did not write it; restore it or make it again")
    if migrations and found in migrations:
        return migrations[found](record)
    if found != version:
        raise UserError(f"{path} has format version {found} and this controlarm reads {version}; upgrade controlarm")
    return dict(record)


def write_npy(path: Path, array: "ArrayLike") -> None:
    import numpy as np

    with atomic_path(path) as scratch:
        np.save(scratch, array)


def read_npy(path: Path) -> "NDArray[Any]":
    """Mapped from the file, and so read-only."""
    import numpy as np

    try:
        return np.asarray(np.load(path, "r"))
    except (ValueError, EOFError) as error:
        raise DamagedError(f"{path} is damaged; make it again with `dvc repro`") from error


def npz_bytes(arrays: Mapping[str, "ArrayLike"]) -> bytes:
    import numpy as np

    buffer = io.BytesIO()
    named: dict[str, Any] = dict(arrays)
    np.savez(buffer, allow_pickle=False, **named)
    return buffer.getvalue()


def read_npz(path: Path) -> dict[str, "NDArray[Any]"]:
    import numpy as np

    try:
        with np.load(path, allow_pickle=False) as bundle:
            return dict(bundle)
    except (ValueError, EOFError, zipfile.BadZipFile) as error:
        raise DamagedError(f"{path} is damaged ({error}); restore it or make it again") from error
