"""Align and rank for every mask, fit seed and method."""

from pathlib import Path

import click

from controlarm.sources.settings import load_source
from controlarm.studies.overlap.fits import run_schedule
from controlarm.studies.overlap.profile import load_profile
from controlarm.studies.overlap.schedule import load_schedule
from controlarm.studies.overlap.study import label_run


@click.command()
@click.argument("source")
@click.argument("profile")
@click.option("--attempt", type=int, required=True)
def main(source: str, profile: str, attempt: int) -> None:
    schedule, settings = load_schedule(Path(), load_profile(profile)), load_source(source)
    label_run(schedule, settings)  # confirmatory fits start only under their lock
    run_schedule(schedule, settings, profile, attempt)
