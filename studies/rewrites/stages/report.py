"""Draw the report, and write its tables."""

from pathlib import Path

import click

from controlarm.provenance.atomic import write_text
from controlarm.registry.results import table_files, write_results
from controlarm.studies.rewrites.report import load_findings, render_report


@click.command()
def main() -> None:
    findings = load_findings()
    write_results(table_files(findings.tables, findings.standing.evidence, latex=False))
    write_text(Path("plots/report.html"), render_report(findings))
