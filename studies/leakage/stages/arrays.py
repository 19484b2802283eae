"""Turn the two sets into what a method is given."""

from pathlib import Path

import click

from controlarm.studies.leakage.arrays import write_arrays
from controlarm.studies.leakage.sets import load_sets
from controlarm.studies.leakage.settings import load_design


@click.command()
def main() -> None:
    design = load_design()
    write_arrays(load_sets(design), design.source.reading, Path("data/arrays"))
