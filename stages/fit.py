"""Align and rank for every mask and fit seed."""

from pathlib import Path

import click

from controlarm.registry.attempts import record_run
from controlarm.sources.settings import load_source
from controlarm.studies.overlap.fits import run_schedule
from controlarm.studies.overlap.plan import registration_of
from controlarm.studies.overlap.profile import load_profile
from controlarm.studies.overlap.schedule import load_schedule


@click.command()
@click.argument("source")
@click.argument("profile")
@click.option("--attempt", type=int, required=True)
def main(source: str, profile: str, attempt: int) -> None:
    schedule = load_schedule(Path("data"), load_profile(profile))
    registration_of(schedule, Path())
    outcomes, failures = run_schedule(schedule, Path("data"), load_source(source), profile, attempt)
    record_run(Path(), outcomes, failures, attempt)
