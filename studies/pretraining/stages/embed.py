"""Embed the source's texts with every encoder, and test its competence."""

from pathlib import Path

import click

from controlarm.studies.pretraining.design import load_profile
from controlarm.studies.pretraining.encoders import embed_with_encoders


@click.command()
@click.argument("profile")
def main(profile: str) -> None:
    embed_with_encoders(load_profile(profile), Path("data"))
