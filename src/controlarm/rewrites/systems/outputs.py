"""The outputs of every run for some pairs."""

from collections.abc import Sequence

import polars as pl

from controlarm.provenance.formats import read_json
from controlarm.rewrites.frames import read_frame
from controlarm.rewrites.systems.outside import outputs_for
from controlarm.rewrites.systems.phrases import apply_phrases
from controlarm.rewrites.systems.runs import Run

# All that a system may know of a pair.
INPUTS = ("pair_id", "set", "rewrite", "variant", "discipline", "year", "role")


def outputs_of(runs: Sequence[Run], pairs: pl.DataFrame) -> pl.DataFrame:
    """`system`, `seed`, `pair_id` and `output`, run after run, each in the order of `pairs`."""
    inputs = pairs.select(INPUTS)
    return pl.concat(
        pl.DataFrame({"pair_id": inputs["pair_id"], "output": pl.Series(_texts(run, inputs), dtype=pl.String)}).select(
            pl.lit(run.system).alias("system"), pl.lit(run.seed, pl.Int64).alias("seed"), pl.all()
        )
        for run in runs
    )


def _texts(run: Run, inputs: pl.DataFrame) -> list[str]:
    if run.kind == "outside":
        return outputs_for(run.system, read_frame(run.folder / "outputs.parquet"), inputs)
    rewrites = inputs["rewrite"].to_list()
    return rewrites if run.kind == "identity" else apply_phrases(rewrites, read_json(run.folder / "rules.json"))
