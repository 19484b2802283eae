"""Hold the run against its registration, and label its evidence."""

from pathlib import Path

import click

from controlarm.provenance.formats import write_json
from controlarm.sources.settings import load_source
from controlarm.studies.overlap.profile import load_profile
from controlarm.studies.overlap.schedule import load_schedule
from controlarm.studies.overlap.study import plan_record


@click.command()
@click.argument("source")
@click.argument("profile")
def main(source: str, profile: str) -> None:
    schedule = load_schedule(Path(), load_profile(profile))
    write_json(Path("data/plan.json"), plan_record(schedule, load_source(source), profile))
