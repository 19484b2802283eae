"""The trained systems against their experiment's reference, and their learning curves."""

import polars as pl

from controlarm.studies.rewrites.analysis.gains import beside_b0, labelled
from controlarm.studies.rewrites.frames import Tables, stacked
from controlarm.studies.rewrites.results import Results
from controlarm.studies.rewrites.systems.runs import B0


def training_tables(results: Results) -> Tables:
    references = {run.system: run.reference for run in results.runs if run.reference and run.reference != run.system}
    contrasts = []
    for name, scored in results.sets.items():
        metrics = scored.metrics
        for system, reference in references.items():
            if system in scored.runs and reference in scored.runs:
                values = {B0: scored.mean(reference, *metrics), system: scored.mean(system, *metrics)}
                table = beside_b0(results, values, metrics, scored.pairs).filter(system=system)
                contrasts.append(labelled(table.rename({"b0": "reference_mean"}), set=name, reference=reference))
    curves = [
        {"system": run.system, "seed": run.seed} | entry
        for run in results.runs
        for entry in run.record.get("history", [])
    ]
    return {"contrasts": stacked(contrasts), "learning_curves": pl.DataFrame(curves)}
