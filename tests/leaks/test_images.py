import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageEnhance, ImageOps

from controlarm import audit
from controlarm.embeddings.image_files import list_images
from controlarm.embeddings.pictures import decode, frames
from controlarm.leaks.images.fingerprints import fingerprints
from tests.leaks.scenes import pairs_in, saved, scene, write_images

COPIES = {
    "re-encoded": lambda picture: picture,
    "resized": lambda picture: picture.resize((200, 100)),
    "cropped": lambda picture: picture.crop((7, 2, 93, 67)),
    "square": lambda picture: picture.crop((12, 0, 84, 72)),
    "faded": lambda picture: ImageEnhance.Contrast(picture.convert("L")).enhance(0.5),
    "letterboxed": lambda picture: ImageOps.pad(picture, (96, 160), color="black"),
    "framed": lambda picture: ImageOps.expand(picture, 16, "white"),
    **{turn.name: lambda picture, turn=turn: picture.transpose(turn) for turn in Image.Transpose},
}


@pytest.mark.parametrize("copies_are_the_test_set", [True, False])
def test_every_kind_of_copy_matches_its_original_and_nothing_else(tmp_path, copies_are_the_test_set):
    originals = write_images(tmp_path / "originals", {f"{n}.png": scene(n) for n in range(200)})
    copies = {f"{kind}.jpg": saved(COPIES[kind](scene(n)), "JPEG", quality=85) for n, kind in enumerate(COPIES)}
    copies = write_images(tmp_path / "copies", copies | {f"other/{n}.png": scene(n) for n in range(200, 230)})
    expected = {(f"{kind}.jpg", f"{n}.png", "aligned") for n, kind in enumerate(COPIES)}
    if copies_are_the_test_set:
        assert pairs_in(audit(originals, copies)) == expected
    else:
        assert pairs_in(audit(copies, originals)) == {(b, a, detector) for a, b, detector in expected}


def test_all_copies_are_found_where_they_outnumber_the_first_candidates():
    crops = [scene(0).crop((left, top, 96 - right, 72)) for left in range(6) for top in range(5) for right in range(5)]
    result = audit([*crops, *map(scene, range(1, 300))], [scene(0), scene(999)])
    assert result.train_leaked.tolist() == [True] * 150 + [False] * 299
    assert result.test_leaked.tolist() == [True, False]


def test_simple_pictures_match_their_copies_and_not_each_other():
    blobs = np.random.default_rng(0).integers(256, size=(400, 4, 4, 3), dtype=np.uint8)
    pictures = [Image.fromarray(blob).resize((64, 48)) for blob in blobs]
    copies = [picture.resize((100, 80)) for picture in pictures[:20]]
    result = audit(pictures[:300], copies + pictures[300:])
    assert result.matches.select("test_row", "train_row").rows() == [(row, row) for row in range(20)]


def test_a_pair_is_named_for_the_strictest_detector(tmp_path):
    train = {"file.png": scene(0), "pixels.png": saved(scene(0).convert("RGBA")), "look.png": saved(scene(0), "JPEG")}
    result = audit(write_images(tmp_path / "train", train), write_images(tmp_path / "test", {"a.png": scene(0)}))
    assert result.matches.select("train", "detector").rows() == [
        ("file.png", "bytes"),
        ("pixels.png", "pixels"),
        ("look.png", "aligned"),
    ]


def test_featureless_images_are_reported_and_match_only_by_pixels_that_vary(tmp_path):
    wash = Image.linear_gradient("L")
    plain = {"white.png": Image.new("RGB", (40, 40), "white"), "dot.png": Image.new("L", (1, 1)), "wash.png": wash}
    train = write_images(tmp_path / "train", plain | {"other wash.png": wash.rotate(90), "scene.png": scene(0)})
    result = audit(train, write_images(tmp_path / "test", plain))
    assert pairs_in(result) == {("wash.png", "wash.png", "bytes")}
    assert set(result.featureless.filter(set="train")["name"]) == {*plain, "other wash.png"}
    assert "Featureless images" in str(result)


def png_of_16_bits(values):
    """Pillow writes no 16-bit colour."""

    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    height, width, channels = values.shape
    header = struct.pack(">IIBBBBB", width, height, 16, {2: 4, 3: 2, 4: 6}[channels], 0, 0, 0)
    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in values)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")


def drawn_in_alpha(levels, colour):
    return saved(Image.fromarray(np.dstack([np.full((64, 64, 3), colour), levels > 2]).astype(np.uint8) * 255))


def hot_pixel(levels):
    values = levels.astype(np.uint16)
    values[0, 0] = 65535
    return saved(Image.fromarray(values))


FORMS = {
    "dim 16 bits": lambda levels: saved(Image.fromarray((levels * 40).astype(np.uint16)), "TIFF"),
    "narrow 16 bits": lambda levels: saved(Image.fromarray((levels * 30 + 1030).astype(np.uint16))),
    "a hot pixel": hot_pixel,
    "16-bit colour": lambda levels: png_of_16_bits(np.dstack([levels * 40] * 3)),
    "32 bits": lambda levels: saved(Image.fromarray((levels - 1000).astype(np.int32)), "TIFF"),
    "floats": lambda levels: saved(Image.fromarray(np.where(levels, levels / 1e3, np.nan).astype(np.float32)), "TIFF"),
    "labels": lambda levels: saved(Image.fromarray(levels.astype(np.uint8))),
    "white on nothing": lambda levels: drawn_in_alpha(levels, 1),
    "black on nothing": lambda levels: drawn_in_alpha(levels, 0),
    "unfilled alpha": lambda levels: saved(Image.fromarray(np.dstack([levels * 50] * 3 + [levels * 0]).astype("u1"))),
    "one brightness": lambda levels: saved(Image.fromarray(np.uint8([(255, 0, 0), (0, 130, 0)])[levels % 2])),
}


@pytest.mark.parametrize("form", FORMS)
def test_no_conversion_makes_different_images_equal(tmp_path, form):
    blocks = np.random.default_rng(0).integers(5, size=(6, 8, 8)).repeat(8, 1).repeat(8, 2)
    contents = {f"{n}.png": FORMS[form](levels) for n, levels in enumerate(blocks)}
    found = fingerprints(list_images(write_images(tmp_path, contents)))
    assert len(set(found["pixels"])) == len(np.unique(found["phash"], axis=0)) == 6
    assert not found["featureless"].any()
    assert len({decode(content).tobytes() for content in contents.values()}) == 6  # as the encoders see them
    assert pairs_in(audit(tmp_path, tmp_path)) == {(name, name, "bytes") for name in contents}


@pytest.mark.parametrize("channels", [2, 3, 4])
def test_colour_keeps_all_16_bits(channels):
    values = np.random.default_rng(0).integers(65536, size=(5, 7, channels))
    (frame,) = frames(png_of_16_bits(values))
    np.testing.assert_array_equal(frame, values[..., [0, 0, 0, 1]] if channels == 2 else values)


def test_pixels_tell_apart_what_looks_alike_and_join_what_is_only_stored_differently(tmp_path):
    grey = np.asarray(scene(0).convert("L"))
    deep = grey.astype(np.uint16) * 257
    same = [
        saved(Image.fromarray(grey)),
        saved(Image.fromarray(deep)),
        saved(Image.fromarray(grey).convert("P"), "GIF"),
    ]
    others = [
        saved(Image.fromarray(deep ^ 1)),
        saved(Image.fromarray(grey), "TIFF", save_all=True, append_images=[scene(1)]),
        saved(Image.fromarray(grey), "TIFF", save_all=True, append_images=[scene(2)]),
    ]
    files = list_images(write_images(tmp_path, {f"{n}.png": content for n, content in enumerate(same + others)}))
    hashes = fingerprints(files)["pixels"]
    assert (len(set(hashes[:3])), len(set(hashes))) == (1, 4)


def test_the_published_recipe_turns_nothing_and_takes_a_jpeg_that_was_cut_short():
    exif = Image.Exif()
    exif[0x0112] = 6
    content = saved(scene(0), "JPEG", exif=exif)
    assert (decode(content).size, decode(content, as_stored=True).size) == ((72, 96), (96, 72))
    with pytest.raises(OSError, match="truncated"):
        decode(content[:-200])
    cut, whole = (np.asarray(decode(each, as_stored=True)) for each in (content[:-200], content))
    np.testing.assert_array_equal(cut[:30], whole[:30])
