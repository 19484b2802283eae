"""The checks of B0 and B1 that are allowed before the lock: they read no original, and so compare no systems."""

import polars as pl

from controlarm.rewrites.metrics.factual import factual_scores
from controlarm.studies.rewrites.results import Results
from controlarm.studies.rewrites.splits.sets import CONFIRMATORY_SETS
from controlarm.studies.rewrites.systems.outputs import outputs_of
from controlarm.studies.rewrites.systems.runs import B0, B1


def sanity_table(results: Results) -> pl.DataFrame:
    rows = []
    for name in results.split.available(*CONFIRMATORY_SETS):
        pairs = results.split.pairs(name)
        for run in (run for run in results.runs if run.system in (B0, B1)):
            outputs = outputs_of([run], pairs)["output"]
            kept = factual_scores(outputs.to_list(), pairs["rewrite"].to_list()).min_horizontal()
            rows.append(
                {"set": name, "system": run.system, "outputs": len(outputs), "empty": (outputs == "").sum()}
                | {"changed": (outputs != pairs["rewrite"]).sum(), "facts_altered": (kept < 1).sum()}
            )
    return pl.DataFrame(rows)
