"""From a cache to one unit row for each item."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from controlarm.embeddings.caches import open_cache
from controlarm.errors import UserError
from controlarm.progress import progress
from controlarm.provenance.atomic import atomic_path

VALUES_AT_ONCE = 1 << 21
LEAST_DISTINCT = 0.75


def reduce_cache(cache_path: Path, rows: int, out: Path, name: str) -> None:
    """Write the reduced items of the cache called `name`, which has one row for each, as a float32 .npy file."""
    cache = open_cache(cache_path)
    if len(cache) != rows:
        raise UserError(
            f"{name} has {len(cache):,} rows and the identity table has {rows:,}, so row {min(len(cache), rows)} has "
            "no partner; use the cache that was computed from these items, in their order"
        )
    write_items(cache, np.arange(rows)[:, None], out, name)


def write_items(cache: torch.Tensor, rows: NDArray[np.int64], out: Path, name: str) -> None:
    with atomic_path(out) as scratch, scratch.open("wb") as file, progress(name, len(rows)) as advance:
        header = {"descr": "<f4", "fortran_order": False, "shape": (len(rows), cache.shape[-1])}
        np.lib.format.write_array_header_1_0(file, header)
        for items in reduced_parts(cache, rows, name):
            file.write(items.contiguous().numpy().data)
            advance(len(items))


def reduced_parts(cache: torch.Tensor, rows: NDArray[np.int64], name: str) -> Iterator[torch.Tensor]:
    """Some reduced items at a time. `rows` has each item's rows of the cache, padded with -1."""
    step = max(1, VALUES_AT_ONCE // max(1, cache[0].numel() * rows.shape[1]))
    for start in range(0, len(rows), step):
        part = torch.tensor(rows[start : start + step])
        if part.shape[1] == 1:
            yield reduce_items(cache[part[:, 0]], name, part[:, 0])
            continue
        reduce_items(cache[part[part >= 0]], name, part[part >= 0])  # or a row of NaN would pass for padding
        texts = cache[part]
        texts[part < 0] = torch.nan
        yield reduce_items(texts.flatten(1, -2), name, part[:, 0])


def refuse_repeats(rows: NDArray[np.float32], name: str) -> None:
    """Copies of an x item would count as wrong answers for each other's texts."""
    if (distinct := len({row.tobytes() for row in rows})) < len(rows) * LEAST_DISTINCT:
        raise UserError(
            f"only {distinct:,} of the {len(rows):,} rows of {name} differ, as when each caption has its own row; "
            "run `controlarm source add --replace`, if need be with --column x_item=NAME for the column of the images"
        )


def reduce_items(items: torch.Tensor, name: str, numbers: torch.Tensor | None = None) -> torch.Tensor:
    """Scale each text to unit length, average those present, and scale again; scale a plain row once.

    The arithmetic is in the stored precision, as the paper's is, and only the result is float32. A message
    calls the items by their `numbers`.
    """

    def unit(vectors: torch.Tensor, padding: torch.Tensor) -> torch.Tensor:
        lengths: torch.Tensor = vectors.norm(dim=-1)
        for bad, fault in (~lengths.isfinite() & ~padding, "is NaN or infinite"), (lengths == 0, "is zero"):
            if bad.any():
                row = int(bad.nonzero()[0, 0])
                row = row if numbers is None else int(numbers[row])
                raise UserError(f"{name}: row {row} (counting from 0) {fault}; compute that embedding again")
        return vectors / lengths[..., None]

    if items.ndim == 3:
        items = unit(items, items.isnan().all(dim=-1)).nanmean(dim=1)
    return unit(items, torch.tensor(False)).float()
