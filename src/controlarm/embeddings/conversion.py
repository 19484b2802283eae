"""From a frame of any depth, colour and transparency to 8-bit RGB, without losing what the frame shows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

# An array holds what Pillow cannot: more than 8 bits a channel.
Frame = Image.Image | NDArray[Any]

LEAST_LEVELS = 64  # of 256, that the high bytes must span to stand for a 16-bit image
END_LEVELS = 32  # at each end of the 256, left to tell how dark and how bright a stretched image was
BACKDROPS = (255, 0, 128, 192, 64)
HIDDEN_WITHIN, MOST_HIDDEN = 16, 0.05


def visible(frame: Frame) -> Image.Image:
    picture = frame if isinstance(frame, Image.Image) else _in_8_bits(frame)
    if picture.has_transparency_data:
        picture = _over_backdrop(picture.convert("RGBA"))
    return picture if picture.mode == "RGB" else picture.convert("RGB")


def _in_8_bits(values: NDArray[Any]) -> Image.Image:
    if values.shape[2:] == (4,):
        alpha = (values[..., 3] >> 8).astype(np.uint8)
        return Image.fromarray(np.dstack([np.asarray(_in_8_bits(values[..., :3])), alpha]))
    if values.dtype.kind == "u" and values.itemsize == 2:
        high = (values >> 8).astype(np.uint8)
        darkest, brightest = np.percentile(high, [1, 99])
        if brightest - darkest >= LEAST_LEVELS or np.array_equal(high * np.uint16(257), values):
            return Image.fromarray(high)
    return Image.fromarray(_stretched(values))


def _stretched(values: NDArray[Any]) -> NDArray[np.uint8]:
    """Half by value and half by rank, so that neither a narrow range nor one hot pixel leaves the image flat."""
    finite = np.isfinite(values)
    filled = np.where(finite, values, values[finite].min() if finite.any() else 0).astype(np.float64)
    levels, places = np.unique(filled, return_inverse=True)
    share = ((levels - levels[0]) / (np.ptp(levels) or 1) + np.linspace(0, 1, len(levels))) / 2
    low, high = np.minimum(2 * np.log2(1 + np.abs(levels[[0, -1]])), END_LEVELS)
    stretched: NDArray[np.uint8] = np.rint(low + share * (255 - END_LEVELS + high - low)).astype(np.uint8)[places]
    return stretched


def _over_backdrop(picture: Image.Image) -> Image.Image:
    """Over white, unless white would hide a part of what is drawn: then over the first grey that does not."""
    alpha = picture.getchannel("A")
    counts = np.array(picture.convert("L").histogram(alpha))
    if not counts.any() and picture.getcolors(1) is None:  # an alpha channel that was never filled in
        return picture
    hidden = [counts[max(level - HIDDEN_WITHIN, 0) : level + HIDDEN_WITHIN + 1].sum() for level in BACKDROPS]
    level = BACKDROPS[int(np.maximum(hidden, MOST_HIDDEN * counts.sum()).argmin())]
    return Image.alpha_composite(Image.new("RGBA", picture.size, (level, level, level)), picture)
