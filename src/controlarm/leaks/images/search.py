"""Compare two sets of images, each distinct image once."""

import numpy as np
import polars as pl

from controlarm.groups.pairs import Found, distinct, equal_keys, firsts, renumbered, strictest
from controlarm.leaks.images.aligned import aligned_pairs
from controlarm.leaks.images.fingerprints import Fingerprints


def keys_of(prints: Fingerprints, kind: str) -> pl.Series:
    """The hashes of `bytes` or of `pixels`. A blank image has none: it is no copy of another blank one."""
    return pl.Series(prints[kind]).scatter(np.flatnonzero(prints["blank"]), None)


def find_images(ours: Fingerprints, theirs: Fingerprints, least: float) -> Found:
    our_keys, their_keys = keys_of(ours, "pixels"), keys_of(theirs, "pixels")
    our_firsts, their_firsts = firsts(our_keys), firsts(their_keys)
    rows, other_rows = distinct(our_firsts), distinct(their_firsts)
    aligned = renumbered(aligned_pairs(ours["views"][rows], theirs["views"][other_rows], least), rows, other_rows)
    return Found(strictest({"pixels": equal_keys(our_keys, their_keys), "aligned": aligned}), our_firsts, their_firsts)
