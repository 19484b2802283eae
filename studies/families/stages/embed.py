"""Embed the source and its hard negatives with each encoder of the panel."""

from pathlib import Path

import click

from controlarm.masks.selection import read_selection
from controlarm.semantics.categories import read_categories
from controlarm.sources.identity import read_identity
from controlarm.studies.families.design import load_design
from controlarm.studies.families.embeddings import write_panel


@click.command()
def main() -> None:
    design, data = load_design(), Path("data")
    identity, selection = read_identity(data / "identity.parquet"), read_selection(data / "selection")
    write_panel(design.panel, design.source, identity, selection, read_categories(data / "categories.json"), data)
