"""What the analyse stage stores: data/analysis.json for the report, the tables, and a short summary."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from controlarm.fits.labelled import table_files
from controlarm.fits.pairings import load_pairings
from controlarm.masks.cleaned import CLEANED
from controlarm.masks.selection import read_selection
from controlarm.provenance.atomic import write_bytes
from controlarm.provenance.formats import read_record, write_json
from controlarm.provenance.summary import SUMMARY, summary_bytes
from controlarm.studies.families.design import Design
from controlarm.studies.families.panel import NEW

FORMAT_VERSION = 1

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
    failed = len(tables["failures"])
    summary = {
        "status": "failed" if failed else "ok",
        "evidence": evidence,
        "fits_ok": len(tables["fits"]) + len(load_pairings(data / "refits")) - failed,
        "fits_failed": failed,
        "foscttm": {row["crossing"]: row["foscttm"] for row in tables["crossings"] if row["role"] == NEW},
    }
    files = table_files({name: rows for name, rows in tables.items() if name != "failures"}, evidence)
    for path, content in (files | {SUMMARY: summary_bytes(summary)}).items():
        write_bytes(study / path, content)


def read_results(study: Path) -> dict[str, Any]:
    return read_record(study / "data/analysis.json", FORMAT_VERSION)
