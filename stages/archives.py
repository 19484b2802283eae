"""Fetch or generate the source's metadata."""

from pathlib import Path

import click

from controlarm.sources.metadata import gather_metadata
from controlarm.sources.settings import load_source


@click.command()
@click.argument("source")
def main(source: str) -> None:
    gather_metadata(load_source(source), Path("data/raw"))
