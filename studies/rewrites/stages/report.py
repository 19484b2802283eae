"""Draw the report, and write its tables."""

from pathlib import Path

import click
import polars as pl

from controlarm.provenance.atomic import write_text
from controlarm.provenance.summary import rounded
from controlarm.studies.rewrites.report import load_findings, render_report
from controlarm.tables.write import write_csv


@click.command()
def main() -> None:
    findings = load_findings()
    for name, table in findings.tables.items():
        numbers = (pl.Series(each.name, map(rounded, each), pl.Float64) for each in table.select(pl.col(pl.Float64)))
        write_csv(table.with_columns(numbers), Path(f"metrics/tables/{name}.csv"))
    write_text(Path("plots/report.html"), render_report(findings))
