"""Which columns of a Parquet file are its embeddings."""

import re
from collections import defaultdict
from fnmatch import fnmatchcase
from pathlib import Path

import polars as pl

from controlarm.errors import UserError
from controlarm.tables.header import shown
from controlarm.tables.typed import scan_parquet

ARRAY_SUFFIXES = (".npy", ".pt", ".pth", ".safetensors")
CACHE_SUFFIXES = (*ARRAY_SUFFIXES, ".parquet")
LEAST_WIDTH = 8  # fewer floating-point columns than this are a table's scores and sizes, not an embedding
NAMES_AN_EMBEDDING = "(?i)emb|vec|feat"


def has_vectors(path: Path) -> bool:
    schema = scan_parquet(path)[1]
    return bool(_lists(schema)) or sum(dtype.is_float() for dtype in schema.values()) >= LEAST_WIDTH


def vector_columns(path: Path, named: str | None = None) -> list[str]:
    """One column of lists, or a numbered column for each dimension. `named` is a name, or a pattern such as `dim_*`.

    Any other number, such as a length, would swamp the dimensions, so where it is not plain which they are, it refuses.
    """
    schema = scan_parquet(path)[1]
    lists, floats = _lists(schema), [name for name, dtype in schema.items() if dtype.is_float()]
    if named:
        found = [name for name in lists if name == named] or [name for name in floats if fnmatchcase(name, named)]
        if not found:
            raise UserError(f"{path} has no column of floating-point numbers named {named!r}; correct --column")
        return found
    series = _numbered(floats)
    wide = [names for names in series if len(names) >= LEAST_WIDTH]
    likely = [[name] for name in lists if re.search(NAMES_AN_EMBEDDING, name)] + wide
    candidates = likely or [[name] for name in lists] or series
    if len(candidates) != 1:
        raise UserError(
            f"which columns of {path} are the embeddings is unclear ({shown([*lists, *floats], 6) or 'no numbers'}); "
            "name them with --column embedding=NAME, where NAME may be a pattern such as 'dim_*'"
        )
    return candidates[0]


def _lists(schema: pl.Schema) -> list[str]:
    def holds_floats(dtype: object) -> bool:
        return holds_floats(dtype.inner) if isinstance(dtype, pl.List | pl.Array) else "Float" in str(dtype)[:6]

    return [name for name, dtype in schema.items() if dtype.is_nested() and holds_floats(dtype)]


def _numbered(names: list[str]) -> list[list[str]]:
    """The sets of names that differ only in a number that counts up, each in that order."""
    sets: dict[tuple[str, str], dict[int, str]] = defaultdict(dict)
    for name in names:
        if parts := re.fullmatch("(.*?)([0-9]+)([^0-9]*)", name):
            sets[parts[1], parts[3]][int(parts[2])] = name
    return [
        [found[number] for number in sorted(found)]
        for found in sets.values()
        if len(found) > 1 and max(found) - min(found) == len(found) - 1
    ]
