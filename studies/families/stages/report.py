"""Draw the report."""

from pathlib import Path

import click

from controlarm.families.results import read_results
from controlarm.provenance.atomic import write_bytes, write_text
from controlarm.report.families import families_report
from controlarm.report.families_figures import crossings
from controlarm.report.figures import png_bytes


@click.command()
def main() -> None:
    results = read_results(Path())
    write_text(Path("plots/report.html"), families_report(results))
    write_bytes(Path("plots/crossings.png"), png_bytes(crossings(results)))
    click.echo("The report is plots/report.html")
