"""Choose the training texts of one arm."""

from pathlib import Path

import click

from controlarm.masks.derive import Population
from controlarm.masks.mask import write_mask
from controlarm.sources.identity import read_identity


@click.command()
@click.argument("name")
def main(name: str) -> None:
    write_mask(Population(read_identity(Path("data/identity.parquet"))).derive(name), Path("data/masks"))
