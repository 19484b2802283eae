"""The outputs of every run for some pairs."""

from collections.abc import Sequence
from contextlib import suppress
from pkgutil import resolve_name

import polars as pl

from controlarm.jobs.execution import Execution
from controlarm.jobs.machine import places
from controlarm.provenance.code import code_hash
from controlarm.provenance.formats import DamagedError, read_json, read_record, write_json
from controlarm.provenance.hashes import sha256_json
from controlarm.provenance.site import project_root
from controlarm.studies.rewrites import layout
from controlarm.studies.rewrites.frames import read_frame, sha256_frame
from controlarm.studies.rewrites.systems.edits import apply_phrases
from controlarm.studies.rewrites.systems.outside import outputs_for
from controlarm.studies.rewrites.systems.runs import Run

FORMAT_VERSION = 1
# By a key of the run's configuration. The baselines must run without torch, and M1 to M3 without transformers.
RECONSTRUCT = {
    "architecture": "controlarm.studies.rewrites.models.scratch:reconstruct",
    "pretrained": "controlarm.studies.rewrites.models.pretrained:reconstruct",
    "editor": "controlarm.studies.rewrites.models.editor:reconstruct",
}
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


def _decoded(run: Run, inputs: pl.DataFrame) -> Sequence[tuple[str, float]]:
    """Kept at this site, so that a kill, one more system or another encoder does not make every model decode again."""
    function = next(function for key, function in RECONSTRUCT.items() if key in run.record["configuration"])
    (place, *_), code = places(Execution.from_environment(), 0), code_hash(project_root(), function.partition(":")[0])
    key = sha256_json([run.sha256, sha256_frame(inputs), code, place.platform])
    path = layout.site_store() / "outputs" / f"{key}.json"
    with suppress(FileNotFoundError, DamagedError):
        return [(text, mean) for text, mean in read_record(path, FORMAT_VERSION)["outputs"]]
    device = "cpu" if place.gpu is None else f"cuda:{place.gpu}"
    outputs: list[tuple[str, float]] = resolve_name(function)(run.folder, run.record["configuration"], inputs, device)
    write_json(path, {"format_version": FORMAT_VERSION, "outputs": outputs}, None)
    return outputs
