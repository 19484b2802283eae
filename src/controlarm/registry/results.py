"""The one writer of every study's tables and summary."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import polars as pl

from controlarm.provenance.atomic import write_bytes
from controlarm.provenance.summary import SUMMARY, rounded, summary_bytes
from controlarm.registry.carried import require_carried_numbers
from controlarm.tables.write import csv_bytes, latex_bytes

Table = Iterable[Mapping[str, Any]] | pl.DataFrame


def labelled(table: Table, evidence: str) -> pl.DataFrame:
    """Rounded, and with the evidence label on each row that has none: a table travels without its report."""
    rows = table.to_dicts() if isinstance(table, pl.DataFrame) else table
    cells = [{name: rounded(value) for name, value in row.items()} for row in rows]
    return pl.DataFrame([row | {"evidence": row.get("evidence", evidence)} for row in cells], infer_schema_length=None)


def table_files(tables: Mapping[str, Table], evidence: str, latex: bool = True) -> dict[str, bytes]:
    """Each table that has rows, by its path from the study's folder."""
    writers = {"csv": csv_bytes, "tex": latex_bytes} if latex else {"csv": csv_bytes}
    frames = {name: frame for name, table in tables.items() if len(frame := labelled(table, evidence))}
    return {f"metrics/tables/{name}.{kind}": write(frames[name]) for name in frames for kind, write in writers.items()}


def write_results(files: Mapping[str, bytes], summary: Mapping[str, Any] | None = None) -> None:
    """Into the current study's folder. The summary comes last, since it says that the rest is there."""
    if summary:
        require_carried_numbers(Path(), json.loads(content := summary_bytes(summary)))
        files = {**files, SUMMARY: content}
    for path, content in files.items():
        write_bytes(Path(path), content)
