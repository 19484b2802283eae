"""From a cache to one unit row for each item."""

from pathlib import Path

import numpy as np
import torch

from controlarm.embeddings.caches import open_cache
from controlarm.errors import UserError
from controlarm.progress import progress
from controlarm.provenance.atomic import atomic_path

VALUES_AT_ONCE = 1 << 21


def reduce_cache(cache_path: Path, rows: int, out: Path, name: str) -> None:
    """Write the reduced items of the cache called `name` as a float32 .npy file of `rows` rows."""
    cache = open_cache(cache_path)
    if len(cache) != rows:
        raise UserError(
            f"{name} has {len(cache):,} rows and the identity table has {rows:,}, so row {min(len(cache), rows)} has "
            "no partner; use the cache that was computed from these items, in their order"
        )
    step = max(1, VALUES_AT_ONCE // max(1, cache[0].numel()))
    with atomic_path(out) as scratch, scratch.open("wb") as file, progress(name, rows) as advance:
        header = {"descr": "<f4", "fortran_order": False, "shape": (rows, cache.shape[-1])}
        np.lib.format.write_array_header_1_0(file, header)
        for start in range(0, rows, step):
            items = reduce_items(cache[start : start + step], name, start)
            file.write(items.contiguous().numpy().data)
            advance(len(items))


def reduce_items(items: torch.Tensor, name: str, first_row: int = 0) -> torch.Tensor:
    """Scale each text to unit length, average those present, and scale again; scale a plain row once.

    The arithmetic is in the stored precision, as the paper's is, and only the result is float32.
    """

    def unit(vectors: torch.Tensor, padding: torch.Tensor) -> torch.Tensor:
        lengths: torch.Tensor = vectors.norm(dim=-1)
        for bad, fault in (~lengths.isfinite() & ~padding, "is NaN or infinite"), (lengths == 0, "is zero"):
            if bad.any():
                row = first_row + int(bad.nonzero()[0, 0])
                raise UserError(f"{name}: row {row} (counting from 0) {fault}; compute that embedding again")
        return vectors / lengths[..., None]

    if items.ndim == 3:
        items = unit(items, items.isnan().all(dim=-1)).nanmean(dim=1)
    return unit(items, torch.tensor(False)).float()
