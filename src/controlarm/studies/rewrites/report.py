"""The rewrites study's report. It shows numbers and labels, and none of the texts."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from controlarm.provenance.formats import read_json
from controlarm.report.page import render_page
from controlarm.rewrites.metrics.names import FACTUAL, MEANING, METRICS, VERBATIM
from controlarm.studies.rewrites import figures as rewrites_figures
from controlarm.studies.rewrites import layout
from controlarm.studies.rewrites.answer import answer_of
from controlarm.studies.rewrites.frames import Tables, read_frame, read_tables
from controlarm.studies.rewrites.plan import Standing, load_standing
from controlarm.studies.rewrites.splits.sets import CONFIRMATORY_SETS, TEST, VAL
from controlarm.studies.rewrites.splits.split import Split, load_split
from controlarm.studies.rewrites.systems.runs import Run, load_runs

COMPUTE = (
    "seed",
    "pairs",
    "pairs_too_long",
    "parameters",
    "tokens",
    "steps",
    "best_step",
    "best_validation_loss",
    "device",
    "precision",
    "seconds",
)
TONES = {"supported": "good", "contradicted": "bad"}


@dataclass(frozen=True)
class Findings:
    standing: Standing
    split: Split
    audit: dict[str, Any]
    runs: list[Run]
    tables: Tables

    def rows(self, table: str, **equal: Any) -> list[dict[str, Any]]:
        """The rows of a table that have these values; none if the table is absent."""
        return self.tables[table].filter(True, **equal).to_dicts() if table in self.tables else []

    def values(self, table: str, column: str, **equal: Any) -> list[Any]:
        return list(dict.fromkeys(row[column] for row in self.rows(table, **equal)))


def load_findings() -> Findings:
    split, quarantine = load_split(), read_frame(layout.QUARANTINE)
    outcomes = pl.concat(
        [split.items.select("variant", reason=pl.lit("valid")), quarantine.select("variant", "reason")]
    )
    corpus = {
        "validation": outcomes.group_by("reason", "variant").agg(pairs=pl.len()).sort("reason", "variant"),
        "sets": pl.DataFrame([{"set": name} | counts for name, counts in split.sets.items()]),
    }
    standing = load_standing()
    found = corpus | read_tables(layout.FINDINGS) | _compute()
    tables = {name: _with_evidence(name, table, standing) for name, table in found.items()}
    return Findings(standing, split, read_json(layout.SPLIT_AUDIT), load_runs(), tables)


def _with_evidence(name: str, table: pl.DataFrame, standing: Standing) -> pl.DataFrame:
    """A table may be published alone, so each row says what kind of evidence it is."""
    evidence = pl.lit("synthetic" if standing.synthetic else "exploratory")
    if standing.evidence == layout.CONFIRMATORY and name in ("hypotheses", "scores", "style_distance"):
        registered = pl.col("set").is_in(CONFIRMATORY_SETS) & ~pl.col("system").is_in(standing.exploratory_systems)
        evidence = pl.when(registered).then(pl.lit(layout.CONFIRMATORY)).otherwise(evidence)
    return table.with_columns(evidence=evidence)


def _compute() -> Tables:
    """A row for each training run, from its manifest."""
    rows = [
        {
            "system": manifest["name"],
            "gate_steps": manifest["gate"]["steps"],
            "energy_joules": str(manifest["energy_joules"]),
        }
        | {key: manifest[key] for key in COMPUTE}
        | {"flops_6nd": float(manifest["flops_6nd"])}
        for manifest in map(read_json, sorted(layout.MANIFESTS.glob("*.json")))
    ]
    return {"compute": pl.DataFrame(rows)} if rows else {}


def render_report(findings: Findings) -> str:
    return render_page(
        "studies/rewrites/assets/report.html",
        findings.standing.evidence,
        answer=answer_of(findings.tables, findings.standing.chosen),
        findings=findings,
        standing=findings.standing,
        rows=findings.rows,
        values=findings.values,
        tables=findings.tables,
        main=TEST if findings.rows("scores", set=TEST) else VAL,
        draw=rewrites_figures,
        metrics=METRICS,
        metric_groups={"Verbatim": VERBATIM, "Meaning": MEANING, "Factual": FACTUAL},
        tones=TONES,
    )
