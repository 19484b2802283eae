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
    """`system`, `seed`, `pair_id`, `output` and its mean token `log_probability`, run after run."""
    inputs, schema = pairs.select(INPUTS), {"output": pl.String, "log_probability": pl.Float64}
    return pl.concat(
        pl.DataFrame(_outputs(run, inputs), schema=schema, orient="row").select(
            pl.lit(run.system).alias("system"), pl.lit(run.seed, pl.Int64).alias("seed"), inputs["pair_id"], pl.all()
        )
        for run in runs
    )


def _outputs(run: Run, inputs: pl.DataFrame) -> Sequence[tuple[str, float | None]]:
    if run.kind in ("trained", "prompted"):
        return _decoded(run, inputs)
    texts = inputs["rewrite"].to_list()
    if run.kind == "outside":
        texts = outputs_for(run.system, read_frame(run.folder / "outputs.parquet"), inputs)
    elif run.kind == "phrases":
        texts = apply_phrases(texts, read_json(run.folder / "rules.json"))
    return [(text, None) for text in texts]


def _decoded(run: Run, inputs: pl.DataFrame) -> list[tuple[str, float]]:
    """The baselines must run without importing torch, and M1 to M3 without transformers."""
    from controlarm.arrays.rows import choose_device
    from controlarm.jobs.execution import Execution

    configuration, device = run.record["configuration"], choose_device(Execution.from_environment().device)
    if "pretrained" in configuration:
        from controlarm.rewrites.models.pretrained import reconstruct
    else:
        from controlarm.rewrites.models.scratch import reconstruct
    return reconstruct(run.folder, configuration, inputs, device)
