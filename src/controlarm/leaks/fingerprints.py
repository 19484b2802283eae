"""Hashes of an image: of its bytes, of its pixels, and of how it looks."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import PIL
from numpy.typing import NDArray
from PIL import Image

from controlarm.embeddings.chunks import Chunks, places_in
from controlarm.embeddings.image_files import ImageFile
from controlarm.embeddings.pictures import decode, file_hashes, map_files

SIDE, FREQUENCIES = 32, 8
COSINES = np.cos(np.pi * np.outer(np.arange(FREQUENCIES), np.arange(SIDE) + 0.5) / SIDE)


def fingerprints(files: Sequence[ImageFile], store: Path | None = None) -> dict[str, NDArray[Any]]:
    """For each file, SHA-256 of its `bytes` and of its `pixels`, and the 64 bits of its `phash`."""
    distinct = list(dict.fromkeys(files))
    hashes, order = file_hashes(distinct), places_in(distinct, files)
    chunks = Chunks(store, {"fingerprints": 1, "pillow": PIL.__version__})
    if not (found := chunks.find(hashes)):
        pixels, bits = zip(*map_files(_of_content, distinct, "hashing pixels"), strict=True)
        found = {"pixels": np.array(pixels, "S64"), "phash": np.stack(bits)}
        chunks.keep(hashes, found)
    return {name: values[order] for name, values in {"bytes": np.array(hashes, "S64"), **found}.items()}


def perceptual_hash(picture: Image.Image) -> NDArray[np.bool_]:
    """pHash: which of the 8 x 8 lowest frequencies of a 32 x 32 grey copy lie above their median."""
    grey = np.asarray(picture.convert("L").resize((SIDE, SIDE), Image.Resampling.LANCZOS), np.float64)
    # Rounded, or the bits of a flat or symmetric picture would be each machine's own noise.
    frequencies = (COSINES @ grey @ COSINES.T).round(6).ravel()
    return np.asarray(frequencies > np.median(frequencies))


def _of_content(content: bytes) -> tuple[str, NDArray[np.bool_]]:
    picture = decode(content)
    return hashlib.sha256(f"{picture.size}".encode() + picture.tobytes()).hexdigest(), perceptual_hash(picture)
