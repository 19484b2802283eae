"""Compare the images behind the training texts with the validation and training images, and the validation images
with each other. torch and Pillow are imported only once a detector needs them."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from controlarm.leaks.detectors import PHASH_BITS, Detector, NearDuplicates
from controlarm.leaks.matches import SCHEMA, Matches
from controlarm.provenance.hashes import sha256_array
from controlarm.sources.identity import rows_of, shares_source
from controlarm.sources.reduced import ROWS, read_cache_record
from controlarm.sources.roles import Role
from controlarm.sources.settings import Source

IMAGES_OF_SPLIT: dict[str, Role] = {"train_y": "train_y", "validation": "validation_x", "train_x": "train_x"}
COMPARED = (("train_y", "validation"), ("train_y", "train_x"), ("validation", "validation"))

Features = dict[str, NDArray[Any]]


def find_matches(source: Source, identity: pl.DataFrame, settings: NearDuplicates, text_images: Path) -> Matches:
    """The cosine detector leaves the cache of the texts' images in the folder `text_images`."""
    detectors, frames, inputs = settings.detectors(), [pl.DataFrame(schema=SCHEMA)], {}
    hashes = _fingerprints(source) if any(detector.name != "cosine" for detector in detectors) else {}
    for detector in detectors:
        if detector.name == "cosine":
            features, inputs[detector.name] = _embeddings(source, identity, text_images)
        else:
            features = {split: found[detector.name] for split, found in hashes.items()}
            inputs[detector.name] = {split: sha256_array(found["bytes"]) for split, found in hashes.items()}
        frames += [_compare(detector, features, identity, *splits) for splits in COMPARED]
    known = shares_source(rows_of(identity, "train_y"), identity.filter(pl.col("split") != "train_y"))
    return Matches(settings, inputs, int(known.sum()), pl.concat(frames))


def scored_pairs(detector: Detector, a: NDArray[Any], b: NDArray[Any] | None) -> pl.DataFrame:
    """row, other_row and score of each pair that the detector keeps. Without `b`, the pairs within `a`."""
    from controlarm.embeddings.neighbours import close_pairs

    if detector.name == "cosine":
        pairs, scores = close_pairs(a, b, detector.least_kept)
    elif detector.name == "phash":
        # With bits as -1 and +1, a cosine counts the equal ones.
        least = 2 * (detector.least_kept - 0.5) / PHASH_BITS - 1
        pairs, cosines = close_pairs(a * np.float32(2) - 1, None if b is None else b * np.float32(2) - 1, least)
        scores = np.rint((cosines + 1) * PHASH_BITS / 2)
    else:
        return _equal_pairs(a, b)
    return pl.DataFrame({"row": pairs[:, 0], "other_row": pairs[:, 1], "score": scores})


def _equal_pairs(a: NDArray[Any], b: NDArray[Any] | None) -> pl.DataFrame:
    from controlarm.embeddings.neighbours import refuse_too_many

    ours = pl.DataFrame({"hash": a}).with_row_index("row")
    theirs = pl.DataFrame({"hash": a if b is None else b}).with_row_index("other_row")
    refuse_too_many(int(ours.join(theirs.group_by("hash").len(), on="hash")["len"].cast(pl.Int64).sum()))
    pairs = ours.join(theirs, on="hash").select(pl.col("row", "other_row").cast(pl.Int64), score=1.0)
    return (pairs.filter(pl.col("row") < pl.col("other_row")) if b is None else pairs).sort("row", "other_row")


def _compare(detector: Detector, features: Features, identity: pl.DataFrame, split: str, other: str) -> pl.DataFrame:
    pairs = scored_pairs(detector, features[split], None if split == other else features[other])
    ours, theirs = (
        rows_of(identity, name).select(pl.when("known").then("source")).to_series().gather(pairs[column])
        for name, column in ((split, "row"), (other, "other_row"))
    )
    return (
        pairs.with_columns(
            detector=pl.lit(detector.name),
            split=pl.lit(split),
            other_split=pl.lit(other),
            band=pl.sum_horizontal(pl.col("score") < band.least for band in detector.bands),
            matched=pl.col("score") >= detector.least_matched,
            same_source=(ours == theirs).fill_null(False),
        )
        .select(SCHEMA.names())
        .cast(SCHEMA)
    )


def _fingerprints(source: Source) -> dict[str, Features]:
    from controlarm.embeddings.chunks import site_store
    from controlarm.leaks.images.fingerprints import fingerprints
    from controlarm.sources.raw import raw_images

    files = {split: raw_images(source, role) for split, role in IMAGES_OF_SPLIT.items()}
    return {split: fingerprints(of_split, site_store()) for split, of_split in files.items()}


def _embeddings(source: Source, identity: pl.DataFrame, text_images: Path) -> tuple[Features, dict[str, str]]:
    """The x caches are reduced here again, so that masks depend on data/embeddings only when this detector is on."""
    from controlarm.sources.embeddings import write_embeddings
    from controlarm.sources.text_images import write_text_images

    write_text_images(source, rows_of(identity, "train_y")["item_id"].to_list(), text_images)
    with tempfile.TemporaryDirectory() as scratch:
        folders = {"train_y": text_images} | {split: Path(scratch, split) for split in ("validation", "train_x")}
        for split in ("validation", "train_x"):
            write_embeddings(source, IMAGES_OF_SPLIT[split], len(rows_of(identity, split)), folders[split])
        return (
            {split: np.load(folder / ROWS) for split, folder in folders.items()},
            {split: read_cache_record(folder)["cache_sha256"] for split, folder in folders.items()},
        )
