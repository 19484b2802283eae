"""What the analyse stage stores: data/analysis.json for the report, the tables, and a short summary."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from controlarm.families.design import Design
from controlarm.families.panel import NEW
from controlarm.overlap.cleaned import CLEANED
from controlarm.overlap.pairings import load_pairings
from controlarm.overlap.selection import read_selection
from controlarm.provenance.formats import read_record, write_json
from controlarm.tables.write import write_csv

FORMAT_VERSION = 1
DECIMALS = 6

Table = Sequence[Mapping[str, Any]]


def write_results(design: Design, standing: Mapping[str, Any], tables: Mapping[str, Table], study: Path) -> None:
    data, evidence = study / "data", standing["evidence"]
    selection = read_selection(data / "selection")
    record = {
        "format_version": FORMAT_VERSION,
        "source": design.source.name,
        "synthetic": design.source.synthetic,
        "profile": design.profile_name,
        "settings": design.profile.model_dump(),
        **standing,
        "panel": [
            {"encoder": member.name, "model": member.model, **member.declared.model_dump()}
            for member in design.panel.members
        ],
        "sizes": {
            "images": len(selection.rows["train_x"]),
            "texts": len(selection.rows[CLEANED]),
            "queries": len(selection.queries["clean"]),
            "gallery": len(selection.queries["gallery"]),
        },
        "checks": selection.masks[0].audits["selected"]["checks"],
        "tables": tables,
    }
    write_json(data / "analysis.json", record)
    for name, rows in tables.items():
        if rows and name != "failures":
            write_table(rows, evidence, study / f"metrics/tables/{name}.csv")
    failed = len(tables["failures"])
    summary = {
        "status": "failed" if failed else "ok",
        "evidence": evidence,
        "fits_ok": len(tables["fits"]) + len(load_pairings(data / "refits")) - failed,
        "fits_failed": failed,
        "foscttm": {
            row["crossing"]: row["foscttm"] and round(row["foscttm"], DECIMALS)
            for row in tables["crossings"]
            if row["role"] == NEW
        },
    }
    write_json(study / "metrics/summary.json", summary)


def write_table(rows: Table, evidence: str, path: Path) -> None:
    """Each row carries the evidence label, since a table travels without its report."""
    frame = pl.DataFrame(rows, infer_schema_length=None)
    write_csv(frame.with_columns(pl.selectors.float().round(DECIMALS), evidence=pl.lit(evidence)), path)


def read_results(study: Path) -> dict[str, Any]:
    return read_record(study / "data/analysis.json", FORMAT_VERSION)
