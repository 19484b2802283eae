"""Score the fits, and separate their variance."""

from pathlib import Path

import click

from controlarm.registry.results import write_results
from controlarm.studies.pretraining.analysis import analyse, analysis_files


@click.command()
def main() -> None:
    write_results(*analysis_files(analyse(Path("data"))))
