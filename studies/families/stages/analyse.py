"""Score the crossings and the families, with their semantic controls and diagnostics."""

from pathlib import Path

import click

from controlarm.fits.run import require_scheduled
from controlarm.studies.families.analysis import analyse
from controlarm.studies.families.design import load_design
from controlarm.studies.families.results import write_analysis
from controlarm.studies.families.schedule import schedule_of
from controlarm.studies.families.study import label_run


@click.command()
def main() -> None:
    design = load_design()
    fits, refits = schedule_of(design, Path())
    label = label_run(design, fits)
    require_scheduled(fits, Path("data/fits"))
    require_scheduled(refits, Path("data/refits"))
    write_analysis(design, label, analyse(design, Path("data")))
