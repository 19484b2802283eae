"""Remove the leaked rows, and draw random controls of that size."""

from pathlib import Path

import click

from controlarm.studies.leakage.masks import draw_masks, write_masks
from controlarm.studies.leakage.rows import read_rows
from controlarm.studies.leakage.settings import load_design


@click.command()
def main() -> None:
    train, test = (read_rows(Path("data"), name) for name in ("train", "test"))
    write_masks(draw_masks(train, test, load_design().profile), Path("data/selection"))
