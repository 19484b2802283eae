"""Score the fits, and separate their variance."""

from pathlib import Path

import click

from controlarm.provenance.atomic import write_bytes
from controlarm.studies.pretraining.analysis import analyse, analysis_files


@click.command()
def main() -> None:
    for path, content in analysis_files(analyse(Path("data"))).items():
        write_bytes(Path(path), content)
