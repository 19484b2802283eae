"""Align every encoder to the reference, once for each fit seed."""

from pathlib import Path

import click

from controlarm.fits.run import run_fits
from controlarm.registry.attempts import record_run
from controlarm.studies.pretraining.design import NAME, Params, load_profile
from controlarm.studies.pretraining.schedule import schedule_of
from controlarm.studies.pretraining.study import plan_record


@click.command()
@click.argument("source")
@click.argument("corpus")
@click.argument("profile")
@click.option("--attempt", type=int, required=True)
def main(source: str, corpus: str, profile: str, attempt: int) -> None:
    reveals = plan_record(Params(source=source, corpus=corpus, profile=profile), Path())["outcomes"]
    tags = {"study": NAME, "source": source, "profile": profile, "reveals": reveals}
    ran = run_fits(schedule_of(load_profile(profile), Path()), Path("data/fits"), tags, attempt)
    record_run(Path(), reveals, ran.failures, attempt)
