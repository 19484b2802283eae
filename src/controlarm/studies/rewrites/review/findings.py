"""The tables of the two reviews, from whatever has come back."""

import polars as pl

from controlarm.studies.rewrites import layout
from controlarm.studies.rewrites.attached import attached_files
from controlarm.studies.rewrites.frames import Tables, read_tables
from controlarm.studies.rewrites.plan import Standing
from controlarm.studies.rewrites.protocol import Review
from controlarm.studies.rewrites.review.answers import read_labels, read_ratings
from controlarm.studies.rewrites.review.errors import tally_labels
from controlarm.studies.rewrites.review.ratings import rating_tables
from controlarm.studies.rewrites.review.simulate import simulate_ratings


def review_tables(standing: Standing, settings: Review) -> Tables:
    """Only a generated source that has no ratings gets simulated ones, and every row of its tables says so."""
    samples = read_tables(layout.SAMPLES)
    design, errors = samples["ratings"], samples["errors"]
    sheets, labels = (
        [file for files in attached_files(kind, standing.source).values() for file in files]
        for kind in ("ratings", "labels")
    )
    tables = {
        "rating_design": design.group_by("block", maintain_order=True).agg(
            items=pl.col("pair_id").n_unique(),
            raters=pl.col("rater").n_unique(),
            conditions=pl.col("condition").unique().sort().str.join(", "),
        ),
        "error_sample": errors.group_by("origin", maintain_order=True).agg(items=pl.len()),
    }
    if sheets or standing.synthetic:
        ratings = read_ratings(sheets, design) if sheets else simulate_ratings(design, settings.seed)
        if ratings.height:
            found = rating_tables(ratings).items()
            tables |= {name: table.with_columns(simulated=not sheets) for name, table in found if table.height}
    if labels:
        tables["error_labels"] = tally_labels(read_labels(labels, settings.error_labels))
    return tables
