"""Draw the class-matched and length-matched controls that the profile asks for."""

from pathlib import Path

import click

from controlarm.masks.arms import mask_name
from controlarm.masks.derive import MATCHED_ARMS, Population
from controlarm.masks.mask import write_mask
from controlarm.overlap.profile import load_profile
from controlarm.provenance.atomic import write_text
from controlarm.sources.identity import read_identity


@click.command()
@click.argument("profile")
def main(profile: str) -> None:
    settings, folder = load_profile(profile), Path("data/masks/matched")
    population = Population(read_identity(Path("data/identity.parquet")))
    if not settings.sensitivity:  # DVC warns of an empty output
        write_text(folder / "none.txt", "The profile's sensitivity names no matched control.\n")
    for arm, kind in MATCHED_ARMS.items():
        for seed in settings.selection_seeds if kind in settings.sensitivity else ():
            write_mask(population.derive(mask_name(arm, seed)), folder)
