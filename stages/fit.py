"""Align and rank for every mask and fit seed."""

from pathlib import Path

import click

from controlarm.cli.command import PlainErrors
from controlarm.overlap.profile import load_profile
from controlarm.overlap.registration import registration_of
from controlarm.overlap.schedule import load_schedule
from controlarm.overlap.study import run_schedule
from controlarm.provenance.formats import write_json
from controlarm.registry.attempts import demand_retry
from controlarm.sources.settings import load_source


@click.command(cls=PlainErrors)
@click.argument("source")
@click.argument("profile")
@click.option("--attempt", type=int, required=True)
def main(source: str, profile: str, attempt: int) -> None:
    schedule = load_schedule(Path("data"), load_profile(profile))
    registration_of(schedule, Path())
    outcome = run_schedule(schedule, Path("data"), load_source(source), profile, attempt)
    write_json(Path("metrics/schedule.json"), outcome)
    for failure in outcome["failures"]:
        click.echo(f"{failure['name']} failed: {failure['error']}", err=True)
    if outcome["failures"]:
        demand_retry(Path("conf/attempt.yaml"), attempt)


if __name__ == "__main__":
    main()
