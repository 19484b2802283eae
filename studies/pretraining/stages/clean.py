"""Remove the training texts with known overlap, cap the rows and draw the queries."""

from pathlib import Path

import click

from controlarm.masks.cleaned import write_cleaned
from controlarm.provenance.site import project_root
from controlarm.sources.settings import load_source
from controlarm.studies.pretraining.design import load_profile


@click.command()
@click.argument("source")
@click.argument("profile")
def main(source: str, profile: str) -> None:
    settings = load_profile(profile)
    write_cleaned(load_source(source, project_root()), settings.caps, Path("data"), settings.purpose == "pilot")
