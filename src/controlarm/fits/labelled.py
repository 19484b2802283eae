"""The tables of a study of pairings."""

from collections.abc import Iterable, Mapping
from typing import Any

import polars as pl

from controlarm.provenance.summary import rounded
from controlarm.tables.write import csv_bytes, latex_bytes

Table = Iterable[Mapping[str, Any]]


def labelled(rows: Table, evidence: str) -> pl.DataFrame:
    """Each row carries the evidence label, since a table travels without its report."""
    cells = [{name: rounded(value) for name, value in row.items()} | {"evidence": evidence} for row in rows]
    return pl.DataFrame(cells, infer_schema_length=None)


def table_files(tables: Mapping[str, Table], evidence: str) -> dict[str, bytes]:
    """Each table that has rows, as CSV and LaTeX, by its path from the study's folder."""
    frames = {name: labelled(rows, evidence) for name, rows in tables.items()}
    return {
        f"metrics/tables/{name}.{suffix}": write(frame)
        for name, frame in frames.items()
        for suffix, write in (("csv", csv_bytes), ("tex", latex_bytes))
        if len(frame)
    }
