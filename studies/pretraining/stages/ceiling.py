"""Score each encoder under a map that is given the pairs."""

from pathlib import Path

import click

from controlarm.studies.pretraining.ceilings import write_ceilings


@click.command()
def main() -> None:
    write_ceilings(Path("data"))
