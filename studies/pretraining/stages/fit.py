"""Align every encoder to the reference, once for each fit seed."""

from pathlib import Path

import click

from controlarm.overlap.pairings import run_pairings
from controlarm.overlap.selection import read_selection
from controlarm.pretraining.design import STUDY, Params, load_profile
from controlarm.pretraining.fits import pairings_of
from controlarm.pretraining.register import standing_of
from controlarm.registry.attempts import record_run


@click.command()
@click.argument("source")
@click.argument("corpus")
@click.argument("profile")
@click.option("--attempt", type=int, required=True)
def main(source: str, corpus: str, profile: str, attempt: int) -> None:
    standing = standing_of(Params(source=source, corpus=corpus, profile=profile), Path())
    selection = read_selection(Path("data/selection"))
    pairings = pairings_of(load_profile(profile), selection, Path("data"))
    tags = {"study": STUDY, "source": source, "profile": profile, "reveals": standing["outcomes"]}
    failures = run_pairings(pairings, selection, Path("data/fits"), tags, attempt)
    record_run(Path(), standing["outcomes"], failures, attempt)
