"""Align every crossing with every fit seed, and refit under the category shifts."""

from pathlib import Path

import click

from controlarm.cli.command import PlainErrors
from controlarm.families.design import load_design
from controlarm.families.fits import run_fits


@click.command(cls=PlainErrors)
@click.option("--attempt", type=int, required=True)
def main(attempt: int) -> None:
    for failure in run_fits(load_design(), Path(), attempt):
        click.echo(f"{failure['name']} failed: {failure['error']}", err=True)


if __name__ == "__main__":
    main()
