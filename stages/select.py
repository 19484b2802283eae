"""Cap the rows, draw the queries, and audit every mask."""

from pathlib import Path

import click

from controlarm.leaks.matches import read_matches
from controlarm.masks.derive import Population
from controlarm.masks.detected import write_detected
from controlarm.masks.near import detected_in
from controlarm.masks.select import mask_paths, pilot_caps, select
from controlarm.masks.selection import write_selection
from controlarm.sources.identity import read_identity
from controlarm.studies.overlap.profile import load_profile


@click.command()
@click.argument("profile")
def main(profile: str) -> None:
    settings = load_profile(profile)
    population = Population(read_identity(Path("data/identity.parquet")))
    masks = [population.load(path) for path in mask_paths(Path("data/masks"), settings.selection_seeds)]
    matches, folder = read_matches(Path("data/duplicates")), Path("data/selection")
    caps = pilot_caps(settings.caps, masks) if settings.purpose == "pilot" else settings.caps
    selection = select(population.identity, masks, caps, matches.among_validation())
    write_selection(selection, folder)
    write_detected(detected_in(matches, masks, selection), folder)
