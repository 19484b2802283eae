"""Score the crossings and the families, with their semantic controls and diagnostics."""

from pathlib import Path

import click

from controlarm.families.analysis import analyse
from controlarm.families.design import load_design
from controlarm.families.register import standing_of
from controlarm.families.results import write_results


@click.command()
def main() -> None:
    design = load_design()
    standing = standing_of(design, Path())
    write_results(design, standing, analyse(design, Path("data")), Path())
