"""The small grey squares by which images are compared: one of the whole image, and one without its plain border."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from controlarm.arrays.kernels import kernel

SIDE = 32
LEAST_CONTRAST = 16
BORDER_TOLERANCE = 10  # grey levels
LEAST_INSIDE = 8  # pixels a side
# Shares of the area that lie inside the border. Above the first, trimming changes too little to be worth a view.
# Below the second, two whole images would be alike for their borders alone.
WORTH_TRIMMING, MOSTLY_BORDER = 0.9, 0.5

Grey = NDArray[np.uint8]
Floats = NDArray[np.float32]


def grey_of(picture: Image.Image) -> Image.Image:
    """Its brightness. Where that hardly varies, the colour channel that varies most, stretched."""
    grey = picture.convert("L")
    if _contrast(grey) >= LEAST_CONTRAST:
        return grey
    return ImageOps.autocontrast(max(picture.split(), key=_contrast))


def views_of(grey: Image.Image) -> Grey:
    """[2, SIDE, SIDE]: the whole and the trimmed view. One that does not apply is all zero."""
    views = np.zeros((2, SIDE, SIDE), np.uint8)
    pixels = np.asarray(grey)
    left, top, right, bottom = box = _inside_border(pixels)
    inside = (right - left) * (bottom - top) / pixels.size if min(right - left, bottom - top) >= LEAST_INSIDE else 1
    if inside < WORTH_TRIMMING:
        views[1] = _shrunk(grey.crop(box))
    if inside >= MOSTLY_BORDER or np.ptp(views[1]) < LEAST_CONTRAST:
        views[0] = pixels if pixels.shape == (SIDE, SIDE) else _shrunk(grey)
    return views


def blur(width: float, side: int = SIDE, of_side: int = SIDE) -> Floats:
    """The matrix that blurs `of_side` pixels by a Gaussian of `width` pixels, and samples them at `side` places."""
    places = (np.arange(side) + 0.5) * of_side / side - 0.5
    weights = np.exp(-0.5 * ((places[:, None] - np.arange(of_side)) / width) ** 2)
    weights[weights < 1e-6] = 0  # subnormal numbers are slow
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), np.float32)


def filtered(images: Floats, matrix: Floats) -> Floats:
    return np.asarray(matrix @ images @ np.ascontiguousarray(matrix.T))


def _shrunk(grey: Image.Image) -> Grey:
    return np.asarray(grey.resize((SIDE, SIDE), Image.Resampling.BILINEAR, reducing_gap=3))


def _contrast(channel: Image.Image) -> float:
    darkest, brightest = channel.getextrema()
    return float(brightest - darkest)  # type: ignore[operator]


@kernel
def _inside_border(pixels: Grey) -> tuple[int, int, int, int]:
    """Left, top, right and bottom of what remains once each edge has lost the lines of its corner's colour."""
    top, bottom = _plain_lines(pixels), len(pixels) - _plain_lines(pixels[::-1])
    if top >= bottom:
        return 0, 0, 0, 0
    columns = pixels[top:bottom].T
    return _plain_lines(columns), top, len(columns) - _plain_lines(columns[::-1]), bottom


@kernel
def _plain_lines(lines: Grey) -> int:
    colour = np.int32(lines[0, 0])
    for line in range(lines.shape[0]):
        for place in range(lines.shape[1]):
            if abs(np.int32(lines[line, place]) - colour) > BORDER_TOLERANCE:
                return line
    return len(lines)
