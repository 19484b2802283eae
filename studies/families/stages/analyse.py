"""Score the crossings and the families, with their semantic controls and diagnostics."""

from pathlib import Path

import click

from controlarm.studies.families.analysis import analyse
from controlarm.studies.families.design import load_design
from controlarm.studies.families.results import write_analysis
from controlarm.studies.families.schedule import schedule_of
from controlarm.studies.families.study import label_run


@click.command()
def main() -> None:
    design = load_design()
    label = label_run(design, schedule_of(design, Path())[0])
    write_analysis(design, label, analyse(design, Path("data")))
