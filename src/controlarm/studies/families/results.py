"""What the analyse stage stores: data/analysis.json for the report, the tables, and a short summary."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from controlarm.fits.stored import read_index
from controlarm.masks.cleaned import CLEANED
from controlarm.masks.selection import read_selection
from controlarm.provenance.formats import read_record, write_json
from controlarm.registry.results import table_files, write_results
from controlarm.registry.study import Label
from controlarm.studies.families.design import Design
from controlarm.studies.families.panel import NEW

FORMAT_VERSION = 2


def write_analysis(design: Design, label: Label, tables: Mapping[str, Sequence[Mapping[str, Any]]]) -> None:
    data, evidence = Path("data"), label.evidence
    selection, fit = read_selection(data / "selection"), next(iter(read_index(data / "fits").fits.values()))
    record = {
        "format_version": FORMAT_VERSION,
        "source": design.source.name,
        "synthetic": design.source.synthetic,
        "profile": design.profile_name,
        "settings": design.profile.other_settings(),
        "methods": {fit.method: fit.settings},
        **asdict(label),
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
    failed = len(tables["failures"])
    summary = {
        "status": "failed" if failed else "ok",
        "evidence": evidence,
        "fits_ok": len(tables["fits"]) + len(read_index(data / "refits").fits) - failed,
        "fits_failed": failed,
        "foscttm": {row["crossing"]: row["foscttm"] for row in tables["crossings"] if row["role"] == NEW},
    }
    files = table_files({name: rows for name, rows in tables.items() if name != "failures"}, evidence)
    write_results(files, summary)  # first, since it refuses carried results that have changed
    write_json(data / "analysis.json", record)


def read_results(study: Path) -> dict[str, Any]:
    return read_record(study / "data/analysis.json", FORMAT_VERSION, {1: _from_version_1})


def _from_version_1(record: dict[str, Any]) -> dict[str, Any]:
    return record | {"methods": {"paper": record["settings"]["aligner"]}}
