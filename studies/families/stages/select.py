"""Check the panel, clean the source's rows, and give them their categories."""

from pathlib import Path

import click

from controlarm.masks.cleaned import write_cleaned
from controlarm.semantics.categories import gather_categories, write_categories
from controlarm.sources.annotations import pinned_annotations
from controlarm.sources.identity import read_identity
from controlarm.studies.families.design import load_design


@click.command()
def main() -> None:
    design = load_design()
    write_cleaned(design.source, design.profile.caps, Path("data"))
    identity, files = read_identity(Path("data/identity.parquet")), pinned_annotations(design.source, "categories")
    categories = gather_categories(design.source, identity, files, for_shifts=bool(design.profile.shifts))
    write_categories(categories, Path("data/categories.json"))
