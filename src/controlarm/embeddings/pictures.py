"""From an image file to the picture that a viewer shows."""

import hashlib
import io
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, UnidentifiedImageError

from controlarm.embeddings.encoders import ImageInput
from controlarm.embeddings.image_files import ImageFile
from controlarm.errors import UserError
from controlarm.progress import progress

Result = TypeVar("Result")

# Pillow would otherwise try every format that it knows, some of them through outside programs.
FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "AVIF")
UNREADABLE = (OSError, ValueError, SyntaxError, EOFError, RuntimeError, Image.DecompressionBombError)
MOST_LISTED = 200
TURN_OF_ORIENTATION = dict(
    enumerate(
        ["FLIP_LEFT_RIGHT", "ROTATE_180", "FLIP_TOP_BOTTOM", "TRANSPOSE", "ROTATE_270", "TRANSVERSE", "ROTATE_90"], 2
    )
)


def decode(content: bytes) -> Image.Image:
    """The first frame, upright, in 8-bit RGB, with what is transparent laid over white."""
    picture: Image.Image = Image.open(io.BytesIO(content), formats=FORMATS)
    picture.load()
    # Not ImageOps.exif_transpose: it writes the other tags back, and fails on a camera's malformed ones.
    if turn := TURN_OF_ORIENTATION.get(picture.getexif().get(ExifTags.Base.Orientation, 1)):
        picture = picture.transpose(Image.Transpose[turn])
    if picture.mode in ("I", "F"):
        raise ValueError("32 bits a channel, so no fixed white")
    if picture.mode.startswith("I;16"):  # `convert` would clip these values, not scale them
        picture = Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
    if picture.has_transparency_data:
        picture = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture.convert("RGBA"))
    return picture if picture.mode == "RGB" else picture.convert("RGB")


def square(picture: Image.Image, settings: ImageInput) -> NDArray[np.uint8]:
    """[size, size, 3], antialiased."""
    size, resample = settings.size, Image.Resampling[settings.resample.upper()]
    if settings.shorter_side is None:
        return np.asarray(picture.resize((size, size), resample))
    # Only the part that the crop keeps is resampled, so that a thin strip cannot fill the memory.
    scaled = [side * settings.shorter_side // min(picture.size) for side in picture.size]
    (left, right), (top, bottom) = (
        ((new - size) // 2 * old / new, ((new - size) // 2 + size) * old / new)
        for old, new in zip(picture.size, scaled, strict=True)
    )
    return np.asarray(picture.resize((size, size), resample, (left, top, right, bottom)))


def file_hashes(files: Sequence[ImageFile]) -> list[str]:
    try:
        return map_files(lambda content: hashlib.sha256(content).hexdigest(), files, "reading images")
    except UserError:
        refuse_unreadable(files)  # the list must hold those that cannot be decoded too
        raise


def refuse_unreadable(files: Sequence[ImageFile]) -> None:
    map_files(lambda content: decode(content).size, files, "listing the unreadable images")


def map_files(function: Callable[[bytes], Result], files: Sequence[ImageFile], label: str) -> list[Result]:
    """`function` of each file's bytes, on all cores. If any file is unreadable, the error lists them all."""
    faults: dict[str, str] = {}

    def attempt(file: ImageFile) -> list[Result]:
        try:
            return [function(file.read())]
        except UNREADABLE as error:
            faults[str(file)] = "not an image" if isinstance(error, UnidentifiedImageError) else str(error)
            return []

    results = []
    with ThreadPoolExecutor(os.cpu_count()) as pool, progress(label, len(files)) as advance:
        for result in pool.map(attempt, files):
            results += result
            advance(1)
    if faults:
        listed = [f"{name} ({fault})" for name, fault in sorted(faults.items())[:MOST_LISTED]]
        more = f" and {len(faults) - MOST_LISTED:,} more" if len(faults) > MOST_LISTED else ""
        raise UserError(
            f"{len(faults):,} of the images cannot be read: {', '.join(listed)}{more}; "
            "replace them, or take their items out of the source"
        )
    return results
