"""Simulated ratings, which let the demo show the analysis. They say nothing about any text."""

import numpy as np
import polars as pl

from controlarm.provenance.streams import stream
from controlarm.studies.rewrites.review.design import FLAGS, SCALES

THRESHOLDS = (-3.0, -1.0, 1.0, 3.0)
# Logits for each point of chrF++ against the original.
SLOPES = dict(zip(SCALES, (-0.02, 0.0, 0.08, -0.01), strict=True))
TYPICAL_CHRF, ITEM_DEVIATION, RATER_DEVIATION, FLAG_SLIPS = 65, 1.5, 0.5, 0.05


def simulate_ratings(design: pl.DataFrame, seed: int) -> pl.DataFrame:
    """Drawn from the ordinal model that the analysis fits."""
    generator, columns = stream(seed, "simulated ratings"), {}
    items, raters = (design[name].rank("dense").to_numpy() - 1 for name in ("pair_id", "rater"))
    for scale, slope in SLOPES.items():
        latent = slope * (design["chrf"].to_numpy() - TYPICAL_CHRF) + generator.logistic(size=design.height)
        for levels, deviation in (items, ITEM_DEVIATION), (raters, RATER_DEVIATION):
            latent += generator.normal(0, deviation, levels.max() + 1)[levels]
        columns[scale] = 1.0 + np.digitize(latent, THRESHOLDS)
    flags = {
        flag: design[f"found_{flag}"].to_numpy() ^ (generator.random(design.height) < FLAG_SLIPS) for flag in FLAGS
    }
    return design.hstack(pl.DataFrame(columns | flags))
