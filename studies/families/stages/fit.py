"""Align every crossing with every fit seed, and refit under the category shifts."""

from pathlib import Path

import click

from controlarm.studies.families.design import load_design
from controlarm.studies.families.fits import run_fits


@click.command()
@click.option("--attempt", type=int, required=True)
def main(attempt: int) -> None:
    run_fits(load_design(), Path(), attempt)
