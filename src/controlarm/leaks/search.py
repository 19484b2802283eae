"""A study's search: both training sides against the validation images, the images behind the texts against the
training images, and the validation images against each other. torch and Pillow are imported only once a detector
needs them."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from controlarm.groups.pairs import Found, equal_keys, every_pair, firsts, no_pairs, pairs_of, renumbered
from controlarm.leaks.detectors import PHASH_BITS, Detector, NearDuplicates
from controlarm.leaks.matches import SCHEMA, Matches
from controlarm.provenance.hashes import sha256_array
from controlarm.sources.identity import rows_of, shares_source
from controlarm.sources.reduced import ROWS, read_cache_record
from controlarm.sources.roles import Role
from controlarm.sources.settings import Source

IMAGES_OF_SPLIT: dict[str, Role] = {"train_y": "train_y", "validation": "validation_x", "train_x": "train_x"}
COMPARED = (("train_y", "validation"), ("train_y", "train_x"), ("validation", "validation"), ("train_x", "validation"))

Features = dict[str, NDArray[Any]]


def find_matches(source: Source, identity: pl.DataFrame, settings: NearDuplicates, text_images: Path) -> Matches:
    """The cosine detector leaves the cache of the texts' images in the folder `text_images`."""
    detectors, frames, inputs = settings.detectors(), [pl.DataFrame(schema=SCHEMA)], {}
    prints = _fingerprints(source, detectors)
    for detector in detectors:
        if detector.name == "cosine":
            rows, inputs[detector.name] = _embeddings(source, identity, text_images)
            features = {split: prints.get(split, {}) | {"cosine": rows[split]} for split in rows}
        else:
            features = prints
            inputs[detector.name] = {split: sha256_array(found["bytes"]) for split, found in prints.items()}
        frames += [_compare(detector, features, identity, *splits) for splits in COMPARED]
    known = shares_source(rows_of(identity, "train_y"), identity.filter(pl.col("split") != "train_y"))
    featureless = {split: count for split, found in prints.items() if (count := int(found["featureless"].sum()))}
    return Matches(settings, inputs, int(known.sum()), pl.concat(frames), featureless)


def scored_pairs(detector: Detector, a: Features, b: Features | None) -> pl.DataFrame:
    """row, other_row and score of each pair that the detector keeps. Without `b`, the pairs within `a`."""
    if detector.name in ("cosine", "phash"):
        return _close(detector, a, b)
    pairs = every_pair(_found(detector, a, b or a))
    if b is None:  # aligning either image with the other gives a score
        ends = pl.col("row"), pl.col("other_row")
        pairs = pairs.filter(ends[0] != ends[1]).with_columns(
            row=pl.min_horizontal(ends), other_row=pl.max_horizontal(ends)
        )
        pairs = pairs.group_by("row", "other_row").agg(pl.col("score").max())
    return pairs.select("row", "other_row", "score").sort("row", "other_row")


def _found(detector: Detector, a: Features, b: Features) -> Found:
    from controlarm.leaks.images.search import find_images, keys_of

    if detector.name == "aligned":
        return find_images(a, b, detector.least_kept)
    ours, theirs = keys_of(a, detector.name), keys_of(b, detector.name)
    return Found(equal_keys(ours, theirs), firsts(ours), firsts(theirs))


def _close(detector: Detector, a: Features, b: Features | None) -> pl.DataFrame:
    from controlarm.embeddings.neighbours import close_pairs

    def compared(features: Features) -> tuple[NDArray[np.int64], NDArray[Any]]:
        """Images with no detail have one look, whatever they show."""
        values = features[detector.name]
        rows = np.flatnonzero(~features.get("featureless", np.zeros(len(values), np.bool_)))
        values = values if len(rows) == len(values) else values[rows]
        # With bits as -1 and +1, a cosine counts the equal ones.
        return rows, values * np.float32(2) - 1 if detector.name == "phash" else values

    (rows, ours), (other_rows, theirs) = compared(a), compared(b or a)
    if not len(rows) or not len(other_rows):
        return no_pairs()
    least = 2 * (detector.least_kept - 0.5) / PHASH_BITS - 1 if detector.name == "phash" else detector.least_kept
    pairs, cosines = close_pairs(ours, None if b is None else theirs, least)
    scores = np.rint((cosines + 1) * PHASH_BITS / 2) if detector.name == "phash" else cosines
    return renumbered(pairs_of(pairs[:, 0], pairs[:, 1], scores), rows, other_rows)


def _compare(
    detector: Detector, features: dict[str, Features], identity: pl.DataFrame, split: str, other: str
) -> pl.DataFrame:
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


def _fingerprints(source: Source, detectors: list[Detector]) -> dict[str, Features]:
    """`cosine` needs no images, but learns from those that there are which of them are featureless."""
    needed = any(detector.name != "cosine" for detector in detectors)
    roles = {split: role for split, role in IMAGES_OF_SPLIT.items() if needed or source.images.get(role)}
    if not detectors or not roles:
        return {}
    from controlarm.embeddings.chunks import site_store
    from controlarm.leaks.images.fingerprints import fingerprints
    from controlarm.sources.raw import raw_images

    files = {split: raw_images(source, role) for split, role in roles.items()}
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
