"""The names of the sets. Every pair is in one of them, or unused."""

import polars as pl

TRAIN, VAL, PROBE, TEST = SPLITS = "train", "val", "probe", "test"
DOMAIN, PERIOD, PROMPT, MODEL = "held-out domain", "held-out period", "held-out prompt", "held-out model"
CONFIRMATORY_SETS = (TEST, DOMAIN, PERIOD, PROMPT, MODEL)
# Exploratory, and a part of test: its pairs of one variant, for systems that were trained without that variant.
VARIANT = "held-out variant"
UNUSED = "unused"


def members(name: str, held_out_variant: str | None) -> pl.Expr:
    if name == VARIANT:
        return (pl.col("set") == TEST) & pl.col("variant").eq_missing(pl.lit(held_out_variant, pl.String))
    return pl.col("set") == name
