"""Align every encoder to the reference, once for each fit seed."""

from pathlib import Path

import click

from controlarm.studies.pretraining.design import Params
from controlarm.studies.pretraining.fits import run_fits


@click.command()
@click.argument("source")
@click.argument("corpus")
@click.argument("profile")
@click.option("--attempt", type=int, required=True)
def main(source: str, corpus: str, profile: str, attempt: int) -> None:
    run_fits(Params(source=source, corpus=corpus, profile=profile), Path(), attempt)
