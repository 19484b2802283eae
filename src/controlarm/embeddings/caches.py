"""Embedding caches, memory-mapped and never unpickled as code."""

import pickle
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file

from controlarm.errors import UserError

MOST_WIDTH = 16_384


def open_cache(path: Path) -> torch.Tensor:
    """The file's one array, in its stored precision: [rows, width], or [rows, slots, width] padded with NaN."""
    readers: dict[str, Callable[[Path], object]] = {
        ".pt": _torch,
        ".pth": _torch,
        ".npy": _numpy,
        ".safetensors": load_file,
        ".parquet": _parquet,
    }
    if path.suffix.lower() not in readers:
        raise UserError(f"{path} is not a kind of cache that can be read; save it as {', '.join(readers)}")
    try:
        cache = readers[path.suffix.lower()](path)
    except pickle.UnpicklingError as error:
        raise UserError(f"{path} holds Python objects, which are never loaded; save one plain tensor") from error
    except UserError:
        raise
    except (RuntimeError, ValueError, TypeError, EOFError, SafetensorError) as error:
        raise UserError(f"{path} is damaged, or is not a {path.suffix} array of numbers; save it again") from error
    if isinstance(cache, dict) and len(cache) == 1:
        (cache,) = cache.values()
    if not isinstance(cache, torch.Tensor):
        raise UserError(f"{path} must hold exactly one array; save the embeddings alone")
    if cache.dtype not in (torch.bfloat16, torch.float16, torch.float32, torch.float64):
        raise UserError(f"{path} holds {cache.dtype} values; save it as floating point of 16 bits or more")
    if cache.ndim not in (2, 3) or not 0 < cache.shape[-1] <= MOST_WIDTH:
        raise UserError(
            f"{path} has the shape {list(cache.shape)}; it must be [rows, width] or [rows, texts, width], "
            f"at most {MOST_WIDTH:,} wide"
        )
    return cache.detach()


def _torch(path: Path) -> object:
    return torch.load(path, map_location="cpu", mmap=True, weights_only=True)


def _numpy(path: Path) -> torch.Tensor:
    with warnings.catch_warnings(action="ignore"):  # torch warns of a read-only array; nothing writes to it
        return torch.from_numpy(np.load(path, mmap_mode="r", allow_pickle=False))


def _parquet(path: Path) -> torch.Tensor:
    """Either one column of lists, or one floating-point column for each dimension."""
    import polars as pl

    try:
        table = pl.read_parquet(path, glob=False)
        vectors = [column for column in table if column.dtype.is_nested()]
        if len(vectors) > 1:
            raise UserError(f"{path} has {len(vectors)} columns of lists; keep only the embeddings")
        if not vectors:
            return table.select(pl.selectors.float()).to_torch()
        column = vectors[0]
        if column.dtype == pl.List:
            column = column.list.to_array(column.list.len()[0])
        return torch.from_numpy(column.to_numpy(writable=True))
    except pl.exceptions.PolarsError as error:
        raise ValueError(error) from error
