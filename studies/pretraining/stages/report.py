"""Draw the report."""

from pathlib import Path

import click

from controlarm.provenance.atomic import write_text
from controlarm.studies.pretraining.analysis import analyse
from controlarm.studies.pretraining.report import pretraining_report


@click.command()
def main() -> None:
    write_text(Path("plots/report.html"), pretraining_report(analyse(Path("data")), Path("data")))
    click.echo("The report is plots/report.html")
