"""Fit and score every method under every mask."""

from pathlib import Path

import click

from controlarm.fits.run import run_fits
from controlarm.registry.attempts import record_run
from controlarm.studies.leakage.exchange import write_imported
from controlarm.studies.leakage.schedule import load_schedule
from controlarm.studies.leakage.settings import NAME, load_design
from controlarm.studies.leakage.study import release


@click.command()
@click.option("--attempt", type=int, required=True)
def main(attempt: int) -> None:
    schedule = load_schedule(load_design())
    tasks, outcomes = schedule.tasks(), release(schedule)
    write_imported(schedule, Path("data/imported"))
    tags = {"study": NAME, **schedule.design.params.model_dump()}
    ran = run_fits(tasks, Path("data/fits"), tags, attempt, raw_items=True)
    record_run(Path(), outcomes, ran.failures, attempt)
