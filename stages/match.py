"""Draw the further controls that the profile asks for: matched ones, and those of its own selection seeds."""

from pathlib import Path

import click

from controlarm.masks.derive import Population, further_controls
from controlarm.masks.mask import write_mask
from controlarm.provenance.atomic import write_text
from controlarm.sources.identity import read_identity
from controlarm.studies.overlap.profile import load_profile


@click.command()
@click.argument("profile")
def main(profile: str) -> None:
    settings, folder = load_profile(profile), Path("data/masks/matched")
    if names := further_controls(settings.sensitivity, settings.selection_seeds):
        population = Population(read_identity(Path("data/identity.parquet")))
        for name in names:
            write_mask(population.derive(name), folder)
    else:  # DVC warns of an empty output
        write_text(folder / "none.txt", "The profile asks for no further control.\n")
