"""SHA-256 of files, JSON values and arrays."""

import hashlib
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from numpy.typing import NDArray


def sha256_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def sha256_json(value: object) -> str:
    """Hash with sorted keys and no spaces: the recipe of the published masks, so that sites can compare."""
    return hashlib.sha256(json.dumps(value, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def sha256_array(array: "NDArray[Any]") -> str:
    return sha256_json([array.dtype.str, array.shape, hashlib.sha256(array.tobytes()).hexdigest()])
