"""Find the training rows that match a test item."""

from pathlib import Path

import click

from controlarm.studies.leakage.rows import write_rows
from controlarm.studies.leakage.sets import load_sets
from controlarm.studies.leakage.settings import load_design


@click.command()
def main() -> None:
    design = load_design()
    click.echo(write_rows(load_sets(design), design.source.reading, Path("data")))
