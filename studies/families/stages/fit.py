"""Align every crossing with every fit seed, and refit under the category shifts."""

from pathlib import Path

import click

from controlarm.fits.run import run_fits
from controlarm.fits.seen import Data, note_run
from controlarm.masks.selection import read_selection
from controlarm.registry.attempts import record_run
from controlarm.studies.families.design import load_design
from controlarm.studies.families.schedule import schedule_of
from controlarm.studies.families.seen import NAME, topics_of
from controlarm.studies.families.study import label_run


@click.command()
@click.option("--attempt", type=int, required=True)
def main(attempt: int) -> None:
    design, selection = load_design(), read_selection(Path("data/selection"))
    fits, refits = schedule_of(design, Path())
    label_run(design, fits)  # confirmatory fits start only under their lock
    data, topics = Data.of(Path(), design.source, selection), topics_of(design.panel.members)
    outcomes = note_run(data, NAME, design.profile_name, topics)
    tags = {"study": NAME, "source": design.source.name, "profile": design.profile_name}
    failures = run_fits(fits, Path("data/fits"), tags, attempt).failures
    failures += run_fits(refits, Path("data/refits"), tags, attempt).failures
    record_run(Path(), outcomes, failures, attempt)
