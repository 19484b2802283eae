"""Fetch or generate the source's metadata."""

from pathlib import Path

import click

from controlarm.cli.command import PlainErrors
from controlarm.sources.metadata import gather_metadata
from controlarm.sources.settings import load_source


@click.command(cls=PlainErrors)
@click.argument("source")
def main(source: str) -> None:
    gather_metadata(load_source(source), Path("data/raw"))


if __name__ == "__main__":
    main()
