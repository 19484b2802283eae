"""Turn the stored ranks into scores, contrasts and verdicts."""

from pathlib import Path

import click

from controlarm.provenance.atomic import write_bytes
from controlarm.studies.overlap.outputs import analysis_files
from controlarm.studies.overlap.results import load_results


@click.command()
def main() -> None:
    for path, content in analysis_files(load_results(Path("data"))).items():
        write_bytes(Path(path), content)
