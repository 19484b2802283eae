"""Fit a tokeniser on each corpus, and apply it to every text that the corpus's encoders read."""

from pathlib import Path

import click

from controlarm.provenance.site import project_root
from controlarm.sources.settings import load_source
from controlarm.studies.pretraining.corpora import read_corpora
from controlarm.studies.pretraining.design import load_profile
from controlarm.studies.pretraining.inputs import write_inputs


@click.command()
@click.argument("source")
@click.argument("profile")
def main(source: str, profile: str) -> None:
    parts = read_corpora(Path("data/corpora"))
    write_inputs(load_source(source, project_root()), parts, load_profile(profile).tokens, Path("data/tokens"))
