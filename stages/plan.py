"""Hold the run against its registration, and label its evidence."""

from pathlib import Path

import click

from controlarm.overlap.profile import load_profile
from controlarm.overlap.registration import standing_of
from controlarm.overlap.schedule import load_schedule
from controlarm.provenance.formats import write_json
from controlarm.sources.settings import load_source


@click.command()
@click.argument("source")
@click.argument("profile")
def main(source: str, profile: str) -> None:
    schedule = load_schedule(Path("data"), load_profile(profile))
    write_json(Path("data/plan.json"), standing_of(schedule, load_source(source), profile, Path()))
