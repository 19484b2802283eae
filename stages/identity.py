"""Name the source of every cached row."""

from pathlib import Path

import click

from controlarm.sources.identity import write_identity
from controlarm.sources.metadata import identity_of
from controlarm.sources.settings import load_source


@click.command()
@click.argument("source")
def main(source: str) -> None:
    write_identity(identity_of(load_source(source), Path("data/raw")), Path("data/identity.parquet"))
