"""Pass the overfit gate, then train every encoder."""

from pathlib import Path

import click

from controlarm.studies.pretraining.design import load_profile
from controlarm.studies.pretraining.encoders import train_encoders


@click.command()
@click.argument("profile")
def main(profile: str) -> None:
    train_encoders(load_profile(profile), Path("data"))
