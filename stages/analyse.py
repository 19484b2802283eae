"""Turn the stored ranks into scores, contrasts and verdicts."""

from pathlib import Path

import click

from controlarm.registry.results import write_results
from controlarm.studies.overlap.analysis import analyse
from controlarm.studies.overlap.outputs import analysis_files, summary
from controlarm.studies.overlap.results import load_results


@click.command()
def main() -> None:
    analysis = analyse(load_results(Path("data")))
    write_results(analysis_files(analysis), summary(analysis))
