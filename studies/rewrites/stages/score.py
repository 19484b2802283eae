"""Run every system on val or on the confirmatory sets, and score its outputs."""

import click

from controlarm.studies.rewrites import layout
from controlarm.studies.rewrites.scoring import score_phase


@click.command()
@click.argument("phase", type=click.Choice(layout.PHASES))
def main(phase: str) -> None:
    if not score_phase(phase):
        click.echo("The confirmatory sets stay sealed until `controlarm lock`.")
