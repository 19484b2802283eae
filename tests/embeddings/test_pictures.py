import io

import numpy as np
import pytest
import transformers
from PIL import Image, ImageOps

from controlarm.embeddings.encoders import load_encoder
from controlarm.embeddings.pictures import decode, square
from tests.embeddings.tiny import picture, saved
from tests.study import REPOSITORY


def test_each_kind_of_file_gives_the_picture_that_a_viewer_shows():
    colour = picture(0)
    grey = colour.convert("L")
    exif = Image.Exif()
    exif[0x0112] = 6  # to be turned clockwise
    half_clear = colour.convert("RGBA")
    half_clear.paste((9, 9, 9, 0), (0, 0, 32, 48))
    half_white = colour.copy()
    half_white.paste("white", (0, 0, 32, 48))
    cases = {
        "grey": (saved(grey), grey, 0),
        "16 bits": (saved(Image.fromarray(np.asarray(grey).astype(np.uint16) * 257)), grey, 0),
        "CMYK": (saved(colour.convert("CMYK"), "JPEG", quality=100), colour, 3),
        "transparent": (saved(half_clear), half_white, 0),
        "transparent palette": (saved(Image.new("P", (4, 4)), "GIF", transparency=0), Image.new("L", (4, 4), 255), 0),
        "rotated": (saved(colour.transpose(Image.Transpose.ROTATE_90), exif=exif), colour, 0),
        "rotated TIFF": (saved(colour.transpose(Image.Transpose.ROTATE_90), "TIFF", exif=exif), colour, 0),
        "animated": (saved(colour, "WEBP", lossless=True, save_all=True, append_images=[picture(1)]), colour, 0),
    }
    for name, (content, expected, tolerance) in cases.items():
        difference = np.asarray(decode(content), int) - np.asarray(expected.convert("RGB"))
        assert np.abs(difference).max() <= tolerance, name


@pytest.mark.parametrize("orientation", range(10))
def test_every_orientation_is_turned_as_pillow_turns_it(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    content = saved(picture(0), "JPEG", exif=exif)
    np.testing.assert_array_equal(decode(content), ImageOps.exif_transpose(Image.open(io.BytesIO(content))))


@pytest.mark.parametrize("size", [(640, 427), (333, 500), (100, 90)])
def test_the_centre_crop_equals_that_of_resnets_own_processor(size):
    processor = transformers.ConvNextImageProcessorPil(size=224, crop_pct=0.875, do_rescale=False, do_normalize=False)
    expected = processor(picture(0, size))["pixel_values"][0].transpose(1, 2, 0)
    found = square(picture(0, size), load_encoder("resnet-50", REPOSITORY).image)
    assert np.abs(found.astype(int) - expected).max() <= 2  # a rounding in each direction
