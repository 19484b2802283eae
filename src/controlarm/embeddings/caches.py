"""Embedding caches, memory-mapped and never unpickled as code."""

import pickle
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file

from controlarm.embeddings.cache_columns import CACHE_SUFFIXES, vector_columns
from controlarm.errors import UserError
from controlarm.tables.shards import one_series
from controlarm.tables.typed import scan_parquet

MOST_WIDTH = 16_384


def open_cache(path: Path, column: str | None = None) -> torch.Tensor:
    """One array, in its stored precision: [rows, width], or [rows, slots, width] padded with NaN.

    `path` is a file, or numbered shards: their folder, or a pattern. `column` is as for `vector_columns`.
    """
    first, *others = (_open_file(file, column) for file in one_series(path, CACHE_SUFFIXES))
    if any((shard.shape[1:], shard.dtype) != (first.shape[1:], first.dtype) for shard in others):
        raise UserError(f"the shards of {path} differ in width or precision; keep only those of one embedding")
    return torch.cat([first, *others]) if others else first


def _open_file(path: Path, column: str | None) -> torch.Tensor:
    readers: dict[str, Callable[[Path], object]] = {
        ".pt": _torch,
        ".pth": _torch,
        ".npy": _numpy,
        ".safetensors": load_file,
        ".parquet": lambda path: _parquet(path, column),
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


def _parquet(path: Path, column: str | None) -> torch.Tensor:
    try:
        table = scan_parquet(path)[0].select(pl.selectors.by_name(vector_columns(path, column))).collect()
        vectors = table.to_series()
        if not vectors.dtype.is_nested():
            return table.to_torch()
        if len(empty := vectors.is_null().arg_true()):
            raise UserError(f"{path}: row {empty[0]} (counting from 0) has no embedding; compute it, or drop the row")
        if isinstance(vectors.dtype, pl.List) and vectors.dtype.inner.is_nested():  # several texts an item
            counts = torch.from_numpy(vectors.list.len().to_numpy().astype(np.int64))
            texts = _matrix(vectors.explode(empty_as_null=False))
            padded = texts.new_full((len(counts), int(counts.max()), texts.shape[-1]), torch.nan)
            padded[torch.arange(padded.shape[1]) < counts[:, None]] = texts
            return padded
        return _matrix(vectors)
    except pl.exceptions.PolarsError as error:
        raise ValueError(error) from error


def _matrix(vectors: pl.Series) -> torch.Tensor:
    if vectors.dtype == pl.List:
        vectors = vectors.list.to_array(vectors.list.len()[0])
    return torch.from_numpy(vectors.to_numpy(writable=True))
