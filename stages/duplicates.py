"""Find near-duplicate images, and make their masks and controls."""

from pathlib import Path

import click

from controlarm.leaks.matches import write_matches
from controlarm.leaks.search import find_matches
from controlarm.masks.derive import Population
from controlarm.masks.mask import write_mask
from controlarm.masks.near import near_masks
from controlarm.provenance.atomic import write_text
from controlarm.sources.identity import read_identity
from controlarm.sources.settings import load_source
from controlarm.studies.overlap.profile import load_profile


@click.command()
@click.argument("source")
@click.argument("profile")
def main(source: str, profile: str) -> None:
    settings, identity = load_profile(profile), read_identity(Path("data/identity.parquet"))
    masks, text_images = Path("data/masks/near"), Path("data/text_images")
    matches = find_matches(load_source(source), identity, settings.near_duplicates, text_images)
    write_matches(matches, Path("data/duplicates"))
    for mask in near_masks(Population(identity), matches, settings.selection_seeds):
        write_mask(mask, masks)
    for folder in masks, text_images:
        if not folder.exists():  # DVC warns of an empty output
            write_text(folder / "none.txt", "The profile's near_duplicates name no detector that writes here.\n")
