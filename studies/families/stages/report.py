"""Draw the report."""

from pathlib import Path

import click

from controlarm.provenance.atomic import write_bytes, write_text
from controlarm.report.figures import png_bytes
from controlarm.studies.families.figures import TITLE, crossings
from controlarm.studies.families.report import families_report
from controlarm.studies.families.results import read_results


@click.command()
def main() -> None:
    results = read_results(Path())
    write_text(Path("plots/report.html"), families_report(results))
    figure = crossings(results["tables"], results["settings"])
    write_bytes(Path("plots/crossings.png"), png_bytes(figure, TITLE, results["evidence"]))
    click.echo("The report is plots/report.html")
