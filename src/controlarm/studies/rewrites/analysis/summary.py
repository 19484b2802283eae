"""metrics/summary.json."""

from typing import Any

import polars as pl

from controlarm.studies.rewrites.frames import Tables
from controlarm.studies.rewrites.results import Results


def summary_of(results: Results, tables: Tables) -> dict[str, Any]:
    standing, chrf = results.standing, tables["scores"].filter(set=results.main.name, metric="chrf")
    gain = chrf.filter(system=standing.chosen).select("gain", low="gain_low", high="gain_high").row(0, named=True)
    verdicts = tables["hypotheses"].get_column("verdict", default=pl.Series("verdict", [], pl.String))
    return {
        "status": "ok",
        "evidence": standing.evidence,
        "standing": standing.standing,
        "set": results.main.name,
        "chosen": standing.chosen,
        "exploratory_systems": standing.exploratory_systems,
        "chrf": dict(chrf.select("system", "mean").rows()),
        "chrf_over_b0": gain,
        "hypotheses": dict(verdicts.value_counts().sort("verdict").rows()),
    }
