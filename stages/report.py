"""Draw the report."""

from pathlib import Path

import click

from controlarm.analysis.study import analyse
from controlarm.overlap.results import load_results, load_seconds
from controlarm.provenance.atomic import write_bytes, write_text
from controlarm.report.contrast_figures import draw_headline
from controlarm.report.figures import png_bytes
from controlarm.report.overlap import overlap_report


@click.command()
def main() -> None:
    results = load_results(Path("data"))
    analysis = analyse(results)
    write_text(Path("plots/report.html"), overlap_report(analysis, load_seconds(Path("data"), results.fits)))
    write_bytes(Path("plots/headline.png"), png_bytes(draw_headline(analysis)))
    click.echo("The report is plots/report.html")
