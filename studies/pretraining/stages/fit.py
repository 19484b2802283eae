"""Align every encoder to the reference, once for each fit seed."""

from pathlib import Path

import click

from controlarm.fits.run import run_fits
from controlarm.fits.seen import note_run
from controlarm.registry.attempts import record_run
from controlarm.studies.pretraining.design import NAME, Params, load_profile
from controlarm.studies.pretraining.schedule import schedule_of
from controlarm.studies.pretraining.study import data_of, plan_record, topics_of


@click.command()
@click.argument("source")
@click.argument("corpus")
@click.argument("profile")
@click.option("--attempt", type=int, required=True)
def main(source: str, corpus: str, profile: str, attempt: int) -> None:
    plan_record(Params(source=source, corpus=corpus, profile=profile), Path())  # confirmatory fits need their lock
    settings, data = load_profile(profile), data_of(Path())
    tasks = schedule_of(settings, Path())
    outcomes = note_run(data, NAME, profile, topics_of(settings, Path()))
    ran = run_fits(tasks, Path("data/fits"), {"study": NAME, "source": source, "profile": profile}, attempt)
    record_run(Path(), outcomes, ran.failures, attempt)
