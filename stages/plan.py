"""Hold the run against its registration, and label its evidence."""

from pathlib import Path

import click

from controlarm.provenance.formats import write_json
from controlarm.sources.settings import load_source
from controlarm.studies.overlap.plan import standing_of
from controlarm.studies.overlap.profile import load_profile
from controlarm.studies.overlap.schedule import load_schedule


@click.command()
@click.argument("source")
@click.argument("profile")
def main(source: str, profile: str) -> None:
    schedule = load_schedule(Path("data"), load_profile(profile))
    write_json(Path("data/plan.json"), standing_of(schedule, load_source(source), profile, Path()))
