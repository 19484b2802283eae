"""Embed the source and its hard negatives with each encoder of the panel."""

from pathlib import Path

import click

from controlarm.families.categories import read_categories
from controlarm.families.design import load_design
from controlarm.families.embeddings import write_panel
from controlarm.overlap.selection import read_selection
from controlarm.sources.identity import read_identity


@click.command()
def main() -> None:
    design, data = load_design(), Path("data")
    identity, selection = read_identity(data / "identity.parquet"), read_selection(data / "selection")
    write_panel(design.panel, design.source, identity, selection, read_categories(data / "categories.json"), data)
