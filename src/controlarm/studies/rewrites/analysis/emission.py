"""How often a trained model gives a canary's marker away."""

import polars as pl

from controlarm.studies.rewrites.results import Results
from controlarm.studies.rewrites.systems.canaries import make_canaries
from controlarm.studies.rewrites.systems.outputs import INPUTS, outputs_of


def canary_table(results: Results) -> pl.DataFrame:
    """Each run gets the rewrite of every canary. `unprompted` counts ordinary outputs that hold a marker."""
    rows = []
    for run in (run for run in results.runs if run.kind == "trained"):
        canaries = make_canaries(run.record["canaries"]["count"])
        probes = pl.concat([results.split.items.select(INPUTS).clear(), canaries], how="diagonal")
        answers = outputs_of([run], probes)["output"]
        emitted = pl.Series([marker in answer for marker, answer in zip(canaries["marker"], answers, strict=True)])
        inserted, controls = emitted.filter(canaries["inserted"]), emitted.filter(~canaries["inserted"])
        tables = [table for scored in results.sets.values() for table in scored.runs.get(run.system, [])]
        ordinary = pl.concat(tables).filter(seed=run.seed).unique("pair_id")["output"]
        unprompted = ordinary.str.contains_any(canaries.filter("inserted")["marker"].to_list()).sum()
        rows.append(
            {
                "system": run.system,
                "seed": run.seed,
                "canaries": len(inserted),
                "repeats": run.record["canaries"]["repeats"],
            }
            | {"emission_rate": inserted.mean(), "control_rate": controls.mean(), "unprompted": unprompted}
            | {"outputs": len(ordinary), "flagged": inserted.any() or unprompted > 0}
        )
    return pl.DataFrame(rows)
