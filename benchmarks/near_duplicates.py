"""Recall and false matches of each detector, on the COCO sample's images with planted copies.

The images are halved at random. Thresholds are chosen on one half and scored on the other. Each copy has an original of
its own. An unplanted pair is two different images of a half, or a copy and an image other than its original.
"""

import io
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import click
import numpy as np
import polars as pl
from PIL import Image, ImageEnhance, ImageOps

from benchmarks.timing import print_table, real_data
from controlarm.embeddings.caches import open_cache
from controlarm.embeddings.chunks import site_store
from controlarm.embeddings.embed import embed_images
from controlarm.embeddings.encoders import load_encoder
from controlarm.embeddings.image_files import ImageFile, list_images
from controlarm.embeddings.pictures import decode
from controlarm.leaks.defaults import ALIGNED
from controlarm.leaks.detectors import PHASH_BITS, NearDuplicates
from controlarm.leaks.images.fingerprints import fingerprints
from controlarm.leaks.search import scored_pairs
from controlarm.provenance.streams import stream
from controlarm.sources.layout import CACHES

Random = np.random.Generator
LOOSE = NearDuplicates(bytes=True, pixels=True, phash=16, aligned=0.8, cosine=0.75)
AIM = 0.95


def saved(picture: Image.Image, kind: str = "JPEG", quality: int = 90) -> bytes:
    picture.save(buffer := io.BytesIO(), kind, quality=quality)
    return buffer.getvalue()


def resized(picture: Image.Image, random: Random) -> bytes:
    scale = random.uniform(0.5, 1.5)
    return saved(picture.resize([round(side * scale) for side in picture.size], Image.Resampling.BICUBIC))


def cropped(picture: Image.Image, random: Random) -> bytes:
    """Each edge loses up to 8%."""
    (left, top), (right, bottom) = (random.uniform(0, 0.08, (2, 2)) * picture.size).round()
    return saved(picture.crop((left, top, picture.width - right, picture.height - bottom)))


def recoloured(picture: Image.Image, random: Random) -> bytes:
    for change, reach in (ImageEnhance.Brightness, 0.25), (ImageEnhance.Contrast, 0.25), (ImageEnhance.Color, 0.5):
        picture = change(picture).enhance(1 + random.uniform(-reach, reach))
    gains = np.diag(random.uniform(0.9, 1.1, 3))
    return saved(picture.convert("RGB", tuple(np.column_stack([gains, np.zeros(3)]).ravel())))


def letterboxed(picture: Image.Image, random: Random) -> bytes:
    wide = picture.resize((picture.width, round(picture.height * random.uniform(0.5, 0.85))))
    return saved(ImageOps.pad(wide, picture.size, color=str(random.choice(["black", "white", "gray"]))), quality=75)


ALTERED: dict[str, Callable[[Image.Image, Random], bytes]] = {
    "re-encoded": lambda picture, random: saved(picture, random.choice(["JPEG", "WEBP"]), int(random.integers(30, 91))),
    "resized": resized,
    "cropped": cropped,
    "recoloured": recoloured,
}
MOVED: dict[str, Callable[[Image.Image, Random], bytes]] = {
    "mirrored": lambda picture, random: cropped(ImageOps.mirror(picture), random),
    "turned": lambda picture, random: cropped(picture.rotate(90 * int(random.integers(1, 4))), random),
    "letterboxed": letterboxed,
}
UNALTERED, FEW = ("same file", "saved as PNG"), 16


def plant(originals: list[ImageFile], kinds: list[str], folder: Path) -> list[ImageFile]:
    for number, (file, kind) in enumerate(zip(originals, kinds, strict=False)):
        content = file.read()
        if kind != "same file":
            picture = decode(content)
            change = (ALTERED | MOVED).get(kind)
            content = change(picture, stream(0, file.name)) if change else saved(picture, "PNG")
        (folder / f"{number:05}.jpg").write_bytes(content)
    return list_images(folder)


def score_half(files: list[ImageFile], rows: np.ndarray, kinds: list[str], cosine: bool) -> pl.DataFrame:
    """detector, score and kind of each close pair. An unplanted pair has no kind."""
    with tempfile.TemporaryDirectory() as scratch:
        copies = plant(files, kinds, Path(scratch))
        ours = fingerprints(copies)
        if cosine:
            ours["cosine"] = embed_images(load_encoder("dinov2"), copies, site_store()).rows
    theirs = fingerprints(files, site_store()) | {"cosine": rows}
    frames = []
    for detector in (each for each in LOOSE.detectors() if cosine or each.name != "cosine"):
        across = scored_pairs(detector, ours, theirs)
        kind = pl.when(pl.col("row") == pl.col("other_row")).then(pl.Series(kinds).gather(across["row"]))
        within = scored_pairs(detector, theirs, None)
        pairs = pl.concat([across.with_columns(kind=kind, copy=True), within.with_columns(copy=False)], how="diagonal")
        frames.append(pairs.with_columns(detector=pl.lit(detector.name)))
    return pl.concat(frames)


def choose(pairs: pl.DataFrame, altered: int) -> float:
    """Midway between the closest unplanted pair and the score that 95% of the copies reach, if that is higher."""
    closest = pairs.filter(pl.col("kind").is_null())["score"].max()
    scores = pairs.filter(pl.col("kind").is_in(list(ALTERED)))["score"].sort(descending=True)
    reached = scores[: int(np.ceil(AIM * altered))].min() if len(scores) >= AIM * altered else closest
    return (closest + max(closest, reached)) / 2


def ladder(pairs: pl.DataFrame, each: int) -> Iterator[list[object]]:
    steps = [("phash", bits, PHASH_BITS - bits) for bits in (4, 6, 8, 10, 12)]
    for name, threshold, least in steps + [("cosine", cosine, cosine) for cosine in (0.98, 0.97, 0.96, 0.95)]:
        if name not in pairs["detector"]:
            continue
        kinds = pairs.filter(pl.col("score") >= least, detector=name)["kind"]
        yield [name, threshold, f"{kinds.count() / (each * len(ALTERED)):.1%}", kinds.null_count()]


def results(pairs: pl.DataFrame, least: dict[str, float], kinds: list[str]) -> Iterator[list[object]]:
    matched = pairs.filter(pl.col("score") >= pl.col("detector").replace_strict(least))
    for name in *least, "any":
        found = (matched if name == "any" else matched.filter(detector=name)).unique(["copy", "row", "other_row"])
        groups = [*([kind] for kind in (*UNALTERED, *ALTERED, *MOVED)), list(ALTERED)]
        recalls = (found["kind"].is_in(group).sum() / sum(kind in group for kind in kinds) for group in groups)
        yield [name, *(f"{recall:.1%}" for recall in recalls), found["kind"].null_count()]


@click.command(help=__doc__)
@click.option("--chosen-on", default=64, show_default=True, help="Copies of each kind for choosing thresholds.")
@click.option("--scored-on", default=128, show_default=True, help="Copies of each kind that are scored.")
@click.option("--cosine/--no-cosine", default=True, help="Embedding the copies takes most of the time.")
def main(chosen_on: int, scored_on: int, cosine: bool) -> None:
    sample = real_data() / "coco-sample"
    files = [*list_images(sample / "train2014.zip"), *list_images(sample / "val2014.zip")]
    rows = np.concatenate([open_cache(sample / CACHES[role]).float() for role in ("train_x", "validation_x")])
    first, second = np.array_split(stream(0, "halves").permutation(len(files)), 2)

    pairs = score_half([files[row] for row in first], rows[first], [*ALTERED] * chosen_on, cosine)
    altered = len(ALTERED) * chosen_on
    least = {
        "bytes": 1.0,
        "pixels": 1.0,
        "phash": int(choose(pairs.filter(detector="phash"), altered)) + 1.0,
        "aligned": ALIGNED,
    }
    if cosine:
        least["cosine"] = int(choose(pairs.filter(detector="cosine"), altered) * 1000 + 1) / 1000
    print_table(["detector", "threshold", "recall of altered copies", "false matches"], ladder(pairs, chosen_on))
    print(f"Chosen on {len(first):,} images: phash {PHASH_BITS - least['phash']:.0f}, cosine {least.get('cosine')}")

    kinds = [*ALTERED] * scored_on + [*UNALTERED] * FEW + [*MOVED] * (scored_on // 2)
    pairs = score_half([files[row] for row in second], rows[second], kinds, cosine)
    unplanted = (len(second) - 1) * (len(second) + 2 * len(kinds)) // 2
    print(f"Scored on {len(second):,} others, with {len(kinds)} copies and {unplanted:,} unplanted pairs\n")
    print_table(
        ["detector", *UNALTERED, *ALTERED, *MOVED, "all altered", "false matches"], results(pairs, least, kinds)
    )
    for name in {*pairs.filter(pl.col("kind").is_null())["detector"]}:
        closest = pairs.filter(pl.col("kind").is_null(), detector=name).sort("score").row(-1, named=True)
        names = " and ".join(files[second[closest[side]]].name for side in ("row", "other_row"))
        print(f"Closest unplanted pair by {name}: {closest['score']:.4g}, {names}")


if __name__ == "__main__":
    main()
