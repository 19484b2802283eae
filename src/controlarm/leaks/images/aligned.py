"""The `aligned` detector: find candidates cheaply, then verify each by laying one image over the other."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from controlarm.groups.pairs import no_pairs, pairs_of, refuse_too_many
from controlarm.jobs.limits import usable_cores
from controlarm.leaks.images.alignment import COARSE, Indices, agreement, rough_agreement
from controlarm.leaks.images.candidates import describe, nearest
from controlarm.leaks.images.views import Floats, Grey
from controlarm.progress import progress

CANDIDATES, WIDENING = 48, 8
CROWDED = 0.25  # where this share of a view's candidates are copies, more copies may lie beyond them
ROUGHLY_BELOW = 0.05  # by how much the rough agreement may fall short of the threshold
VIEWS_IN_BLOCK, PAIRS_IN_BLOCK, MOST_CANDIDATES = 128, 256, 1 << 18


@dataclass(frozen=True)
class Searched:
    views: Grey
    described: Floats
    bands: Floats


def aligned_pairs(a: Grey, b: Grey, least: float) -> pl.DataFrame:
    """The pairs of an image of `a` and one of `b` that agree by `least` or more in some pair of their views."""
    (ours, our_images), (theirs, their_images) = _drawn(a), _drawn(b)
    if not len(ours) or not len(theirs):
        return no_pairs()
    searched = Searched(theirs, describe(theirs), COARSE.band(theirs))
    blocks = np.split(np.arange(len(ours)), range(VIEWS_IN_BLOCK, len(ours), VIEWS_IN_BLOCK))
    found: list[pl.DataFrame] = []
    with (
        threadpool_limits(1, "blas"),
        ThreadPoolExecutor(usable_cores()) as pool,
        progress("aligning images", len(ours)) as advance,
    ):
        for done, pairs in pool.map(lambda rows: (len(rows), _copies(ours, rows, searched, least, CANDIDATES)), blocks):
            found.append(pairs)
            refuse_too_many(sum(map(len, found)))
            advance(done)
    views = pl.concat(found)
    images = pairs_of(our_images[views["row"]], their_images[views["other_row"]], views["score"])
    return images.group_by("row", "other_row").agg(pl.col("score").max()).sort("row", "other_row")


def _drawn(views: Grey) -> tuple[Grey, Indices]:
    """The views that apply, and the image of each."""
    drawn = views.any(axis=(2, 3))
    return views[drawn], np.nonzero(drawn)[0]


def _copies(views: Grey, rows: Indices, searched: Searched, least: float, count: int) -> pl.DataFrame:
    count = min(count, len(searched.views))
    candidates, poses = nearest(views[rows], searched.described, count)
    ours, theirs, poses = np.repeat(np.arange(len(rows)), count), candidates.ravel(), poses.reshape(-1, 6)
    likely = np.flatnonzero(rough_agreement(views[rows], searched.bands, ours, theirs, poses) >= least - ROUGHLY_BELOW)
    scores = np.zeros(len(ours))
    for start in range(0, len(likely), PAIRS_IN_BLOCK):
        some = likely[start : start + PAIRS_IN_BLOCK]
        scores[some] = agreement(views[rows[ours[some]]], searched.views[theirs[some]], poses[some])
    scores = scores.round(3)  # the digits beyond differ between processors
    copies = scores >= least
    found = [pairs_of(rows[ours[copies]], theirs[copies], scores[copies])]
    if count < len(searched.views):
        crowded = rows[copies.reshape(-1, count).mean(axis=1) >= CROWDED]
        step = max(1, MOST_CANDIDATES // (count * WIDENING))
        for start in range(0, len(crowded), step):
            found.append(_copies(views, crowded[start : start + step], searched, least, count * WIDENING))
    return pl.concat(found)
