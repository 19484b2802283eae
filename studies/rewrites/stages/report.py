"""Draw the report, and write its tables."""

from pathlib import Path

import click

from controlarm.cli.command import PlainErrors
from controlarm.provenance.atomic import write_text
from controlarm.report.rewrites import load_findings, render_report
from controlarm.tables.write import write_csv


@click.command(cls=PlainErrors)
def main() -> None:
    findings = load_findings()
    for name, table in findings.tables.items():
        write_csv(table, Path(f"metrics/tables/{name}.csv"))
    write_text(Path("plots/report.html"), render_report(findings))


if __name__ == "__main__":
    main()
