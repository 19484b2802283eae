"""Cap the rows, draw the queries, and audit every mask."""

from pathlib import Path

import click

from controlarm.masks.derive import Population
from controlarm.masks.matches import read_matches
from controlarm.overlap.profile import load_profile
from controlarm.overlap.select import mask_paths, select
from controlarm.overlap.selection import write_selection
from controlarm.sources.identity import read_identity


@click.command()
@click.argument("profile")
def main(profile: str) -> None:
    settings = load_profile(profile)
    population = Population(read_identity(Path("data/identity.parquet")))
    masks = [population.load(path) for path in mask_paths(Path("data/masks"), settings.selection_seeds)]
    duplicates = read_matches(Path("data/duplicates")).among_validation()
    write_selection(select(population.identity, masks, settings.caps, duplicates), Path("data/selection"))
