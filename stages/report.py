"""Draw the report."""

from pathlib import Path

import click

from controlarm.provenance.atomic import write_bytes, write_text
from controlarm.report.figures import png_bytes
from controlarm.studies.overlap.analysis import analyse
from controlarm.studies.overlap.contrast_figures import draw_headline, headline_title
from controlarm.studies.overlap.report import overlap_report
from controlarm.studies.overlap.results import load_results, load_seconds
from controlarm.studies.overlap.wording import evidence_words


@click.command()
def main() -> None:
    results = load_results(Path("data"))
    analysis = analyse(results)
    write_text(Path("plots/report.html"), overlap_report(analysis, load_seconds(Path("data"), results.fits)))
    headline = png_bytes(draw_headline(analysis), headline_title(analysis), evidence_words(analysis))
    write_bytes(Path("plots/headline.png"), headline)
    click.echo("The report is plots/report.html")
