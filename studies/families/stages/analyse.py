"""Score the crossings and the families, with their semantic controls and diagnostics."""

from pathlib import Path

import click

from controlarm.studies.families.analysis import analyse
from controlarm.studies.families.design import load_design
from controlarm.studies.families.register import standing_of
from controlarm.studies.families.results import write_results


@click.command()
def main() -> None:
    design = load_design()
    standing = standing_of(design, Path())
    write_results(design, standing, analyse(design, Path("data")), Path())
