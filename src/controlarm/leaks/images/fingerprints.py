"""What the detectors know of an image: hashes of its bytes, of its pixels and of its look, and its views."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import PIL
from numpy.typing import NDArray
from PIL import Image

from controlarm.embeddings.chunks import Chunks, places_in
from controlarm.embeddings.conversion import Frame, visible
from controlarm.embeddings.image_files import ImageFile
from controlarm.embeddings.pictures import file_hashes, frames, map_files
from controlarm.leaks.images.alignment import has_detail
from controlarm.leaks.images.views import grey_of, views_of

FORMAT_VERSION = 2
SIDE, FREQUENCIES = 32, 8
COSINES = np.cos(np.pi * np.outer(np.arange(FREQUENCIES), np.arange(SIDE) + 0.5) / SIDE)

Fingerprints = dict[str, NDArray[Any]]


def fingerprints(files: Sequence[ImageFile], store: Path | None = None, phash: bool = True) -> Fingerprints:
    """For each file: SHA-256 of its `bytes` and of its `pixels`, the 64 bits of its `phash`, and its `views`.

    A `featureless` image has too little detail to be recognised by its look. A `blank` one is all of one colour.
    """
    distinct = list(dict.fromkeys(files))
    chunks = Chunks(store, {"fingerprints": FORMAT_VERSION, "pillow": PIL.__version__, "phash": phash})
    hashes = file_hashes(distinct) if store else []
    if not (found := chunks.find(hashes)):
        each = map_files(lambda content: _of_content(content, phash), distinct, "reading images")
        found = {name: np.array([one.pop(name) for one in each]) for name in list(each[0])}
        found["views"][~has_detail(found["views"])] = 0
        found["featureless"] = np.asarray(~found["views"].any(axis=(1, 2, 3)))
        chunks.keep(hashes, found)
    if len(distinct) == len(files):
        return found
    order = places_in(distinct, files)
    return {name: values[order] for name, values in found.items()}


def perceptual_hash(picture: Image.Image) -> NDArray[np.bool_]:
    """pHash: which of the 8 x 8 lowest frequencies of a 32 x 32 grey copy lie above their median."""
    small = np.asarray(picture.convert("L").resize((SIDE, SIDE), Image.Resampling.LANCZOS), np.float64)
    # Rounded, or the bits of a symmetric picture would be each machine's own noise.
    frequencies = (COSINES @ small @ COSINES.T).round(6).ravel()
    return np.asarray(frequencies > np.median(frequencies))


def _of_content(content: bytes, phash: bool) -> dict[str, Any]:
    pixels, grey, blank = hashlib.sha256(), None, True
    for frame in frames(content):
        whole = _lossless(frame)
        pixels.update(f"{whole.shape} {whole.dtype}".encode())
        pixels.update(whole.data)
        if blank:  # the look is that of the first frame that shows anything
            grey = grey_of(visible(frame))
            blank = grey.getcolors(1) is not None
    assert grey is not None
    return {
        "bytes": hashlib.sha256(content).hexdigest().encode(),
        "pixels": pixels.hexdigest().encode(),
        "blank": blank,
        "views": views_of(grey),
        **({"phash": perceptual_hash(grey)} if phash else {}),
    }


def _lossless(frame: Frame) -> NDArray[Any]:
    """Equal for two frames only if they hold the same values, whichever way their files store them."""
    if not isinstance(frame, Image.Image):
        values = np.ascontiguousarray(frame, frame.dtype.newbyteorder("="))
        if values.dtype != np.uint16 or (values % 257).any():
            return values
        frame = Image.fromarray((values >> 8).astype(np.uint8))  # 8 bits, saved as 16
    if frame.mode in ("CMYK", "LAB"):
        return np.asarray(frame).view(np.int8)  # another type, so that it equals no RGB or RGBA image
    if frame.has_transparency_data and (values := np.asarray(frame.convert("RGBA")))[..., 3].min() < 255:
        return values
    return np.asarray(frame if frame.mode == "RGB" else frame.convert("RGB"))
