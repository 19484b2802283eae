"""What the ratings show: agreement, each rater's level, and the effect of each condition."""

import math
from collections.abc import Iterator
from statistics import NormalDist
from typing import Any

import numpy as np
import polars as pl

from controlarm.stats.agreement import Level, alpha_interval, krippendorff_alpha
from controlarm.stats.ordinal import NotEstimableError, fit_ordinal
from controlarm.stats.paired import ALPHA
from controlarm.studies.rewrites.frames import Tables
from controlarm.studies.rewrites.review.design import FLAGS, PILOT, SCALES
from controlarm.studies.rewrites.systems.runs import B0

Z = NormalDist().inv_cdf(1 - ALPHA / 2)


def rating_tables(ratings: pl.DataFrame) -> Tables:
    """The pilot serves calibration alone, and stays out of the model."""
    ratings = ratings.with_columns(
        stage=pl.when(pl.col("block") == PILOT).then(pl.lit(PILOT)).otherwise(pl.lit("main")),
        same_as_reference=pl.col("text") == pl.col("reference"),
    )
    main = ratings.filter(stage="main")

    def means(by: str, *columns: str) -> pl.DataFrame:
        return ratings.group_by("stage", by).agg(pl.len().alias("texts"), pl.col(columns).mean()).sort("stage", by)

    return {
        "rating_agreement": pl.DataFrame(
            list(_agreement(ratings)),
            schema_overrides=dict.fromkeys(("alpha", "low", "high"), pl.Float64),
            nan_to_null=True,
        ).fill_nan(None),
        "rating_by_rater": means("rater", *SCALES),
        "rating_by_condition": means(
            "condition", "same_as_reference", *SCALES, *(f"{by}{flag}" for flag in FLAGS for by in ("", "found_"))
        ),
        "rating_effects": pl.DataFrame(
            [row for scale in SCALES for row in _effects(main, scale)], infer_schema_length=None
        ),
    }


def _agreement(ratings: pl.DataFrame) -> Iterator[dict[str, Any]]:
    for (stage,), part in ratings.sort("stage").group_by("stage", maintain_order=True):
        raters, texts = (
            np.unique(key, return_inverse=True)[1]
            for key in (part["rater"], part["pair_id"] + "\n" + part["condition"])
        )
        for question in *SCALES, *FLAGS:
            table = np.full((raters.max() + 1, texts.max() + 1), np.nan)
            table[raters, texts] = part[question].cast(pl.Float64)
            level: Level = "ordinal" if question in SCALES else "nominal"
            yield {
                "stage": stage,
                "question": question,
                "alpha": krippendorff_alpha(table, level),
                **dict(zip(("low", "high"), alpha_interval(table, level), strict=True)),
                "texts": int((np.isfinite(table).sum(axis=0) > 1).sum()),
            }


def _effects(ratings: pl.DataFrame, scale: str) -> Iterator[dict[str, Any]]:
    """Log odds of a higher rating than B0's, with Wald intervals.

    A condition that only ever got the highest or the lowest rating, as B0 may for fidelity, has an infinite effect. It
    is left out, and if it is B0 another condition is the reference.

    Raters recognise any text that equals the reference, so each such text counts as B0. Ratings of one text are not
    independent, so one of them is used: that with the first code, which is as good as drawn by lot.
    """
    ratings, rating = ratings.drop_nulls(scale), pl.col(scale)
    for condition in sorted(
        set(ratings["condition"]) - set(ratings.filter(~pl.col("same_as_reference"))["condition"]) - {B0}
    ):
        yield {"scale": scale, "condition": condition, "note": "every text equals the reference, and counts as B0"}
    ratings = ratings.with_columns(condition=pl.when("same_as_reference").then(pl.lit(B0)).otherwise("condition"))
    ratings = ratings.sort("code").unique(["pair_id", "text"], keep="first", maintain_order=True)
    at_an_end = (rating.min().over("condition") == rating.max()) | (rating.max().over("condition") == rating.min())
    for condition in ratings.filter(at_an_end)["condition"].unique().sort():
        yield {"scale": scale, "condition": condition, "note": "every rating is at one end, so it is left out"}
    ratings = ratings.filter(~at_an_end)
    if ratings.is_empty():
        return
    reference, *others = sorted(set(ratings["condition"]), key=lambda name: (name != B0, name))
    predictors = ratings["condition"].to_numpy()[:, None] == np.array(others, object)
    try:
        fit = fit_ordinal(ratings[scale], predictors, [ratings["rater"], ratings["pair_id"]])
    except NotEstimableError as error:
        yield {"scale": scale, "condition": "all", "note": str(error)}
        return
    for condition, effect, error_of_effect in zip(others, fit.coefficients, fit.coefficient_errors, strict=True):
        yield {
            "scale": scale,
            "condition": condition,
            "reference": reference,
            "log_odds": effect,
            "low": effect - Z * error_of_effect,
            "high": effect + Z * error_of_effect,
            "p_value": math.erfc(abs(effect / error_of_effect) / math.sqrt(2)),
            "rater_sd": fit.deviations[0],
            "item_sd": fit.deviations[1],
            "ratings": ratings.height,
        }
