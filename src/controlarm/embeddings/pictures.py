"""From an image file to the picture that a viewer shows."""

import hashlib
import io
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, UnidentifiedImageError
from PIL.ImageFile import ImageFile as Opened

from controlarm.embeddings.conversion import Frame, visible
from controlarm.embeddings.encoders import ImageInput
from controlarm.embeddings.image_files import ImageFile
from controlarm.errors import UserError
from controlarm.jobs.limits import usable_cores
from controlarm.progress import progress

Result = TypeVar("Result")

# Pillow would otherwise try every format that it knows, some of them through outside programs.
FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "AVIF")
UNREADABLE = (OSError, ValueError, SyntaxError, EOFError, RuntimeError, Image.DecompressionBombError)
MOST_LISTED = 200
FILES_IN_TASK = 32
JPEG_START, JPEG_END = b"\xff\xd8", b"\xff\xd9"
OPPOSITE_ORDER = {"B": "L", "L": "B", "N": "B" if sys.byteorder == "little" else "L"}
TURN_OF_ORIENTATION = dict(
    enumerate(
        ["FLIP_LEFT_RIGHT", "ROTATE_180", "FLIP_TOP_BOTTOM", "TRANSPOSE", "ROTATE_270", "TRANSVERSE", "ROTATE_90"], 2
    )
)


def decode(content: bytes, as_stored: bool = False) -> Image.Image:
    """The first frame, upright, in 8-bit RGB.

    `as_stored` follows the published recipe instead: no turn, Pillow's own conversion, and a JPEG may be cut short.
    """
    if as_stored:
        # What Pillow adds under LOAD_TRUNCATED_IMAGES, a switch that would reach every other thread too.
        return _open(content + JPEG_END if content.startswith(JPEG_START) else content).convert("RGB")
    return visible(next(frames(content)))


def frames(content: bytes) -> Iterator[Frame]:
    """Each page or frame of a file, upright, with all that the file holds of it. Use each before taking the next."""
    picture = _open(content)
    # The further frames of a camera's MPO file are previews.
    for number in range(1 if picture.format == "MPO" else getattr(picture, "n_frames", 1)):
        if number:
            picture.seek(number)
        if picture.mode in ("RGB", "RGBA") and (low := _low_bytes(picture, content)) is not None:
            yield np.asarray(_upright(picture)).astype(np.uint16) << 8 | low
        else:
            upright = _upright(picture)
            yield np.asarray(upright) if upright.mode[0] in "IF" else upright


def _open(content: bytes) -> Opened:
    return Image.open(io.BytesIO(content), formats=FORMATS)


def _upright(picture: Image.Image) -> Image.Image:
    picture.load()
    # Not ImageOps.exif_transpose: it writes the other tags back, and fails on a camera's malformed ones.
    turn = TURN_OF_ORIENTATION.get(picture.getexif().get(ExifTags.Base.Orientation, 1))
    return picture.transpose(Image.Transpose[turn]) if turn else picture


def _low_bytes(picture: Opened, content: bytes) -> NDArray[np.uint8] | None:
    """Of 16-bit colour, Pillow keeps the high bytes alone. Told the opposite byte order, it gives the low ones."""
    arguments = picture.tile[0].args if picture.tile else None
    layout = str(arguments[0] if isinstance(arguments, tuple) else arguments)
    channels, _, order = layout.partition(";16")
    if not order or picture.format not in ("PNG", "TIFF"):
        return None
    opposite = "RGBA" if channels == "LA" else f"{channels};16{OPPOSITE_ORDER[order]}"
    again = _open(content)
    again.seek(picture.tell())
    again.tile = [
        tile._replace(args=(opposite, *tile.args[1:]) if isinstance(tile.args, tuple) else opposite)
        for tile in again.tile
    ]
    low = np.asarray(_upright(again))
    return low[..., [1, 1, 1, 3]] if channels == "LA" else low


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


def refuse_unreadable(files: Sequence[ImageFile], as_stored: bool = False) -> None:
    map_files(lambda content: decode(content, as_stored).size, files, "listing the unreadable images")


def map_files(function: Callable[[bytes], Result], files: Sequence[ImageFile], label: str) -> list[Result]:
    """`function` of each file's bytes, on all cores. If any file is unreadable, the error lists them all."""
    faults: dict[str, str] = {}

    def attempt(task: Sequence[ImageFile]) -> list[Result]:
        done = []
        for file in task:
            try:
                done.append(function(file.read()))
            except UNREADABLE as error:
                faults[str(file)] = "not an image" if isinstance(error, UnidentifiedImageError) else str(error)
        return done

    tasks = [files[start : start + FILES_IN_TASK] for start in range(0, len(files), FILES_IN_TASK)]
    results = []
    with ThreadPoolExecutor(usable_cores()) as pool, progress(label, len(files)) as advance:
        for task, done in zip(tasks, pool.map(attempt, tasks), strict=True):
            results += done
            advance(len(task))
    if faults:
        listed = [f"{name} ({fault})" for name, fault in sorted(faults.items())[:MOST_LISTED]]
        more = f" and {len(faults) - MOST_LISTED:,} more" if len(faults) > MOST_LISTED else ""
        raise UserError(
            f"{len(faults):,} of the images cannot be read: {', '.join(listed)}{more}; "
            "replace them, or take their items out"
        )
    return results
