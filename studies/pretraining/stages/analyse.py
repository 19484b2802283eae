"""Score the fits, and separate their variance."""

from pathlib import Path

import click

from controlarm.fits.run import require_scheduled
from controlarm.provenance.formats import read_json
from controlarm.registry.results import write_results
from controlarm.registry.study import require_current
from controlarm.studies.pretraining.analysis import analyse, analysis_files
from controlarm.studies.pretraining.design import Profile
from controlarm.studies.pretraining.encoders import require_encoders
from controlarm.studies.pretraining.schedule import schedule_of


@click.command()
def main() -> None:
    plan = read_json(Path("data/plan.json"))
    profile = Profile.model_validate(plan["settings"])
    require_current(Path(), plan["registration"])
    require_encoders(profile, Path("data"))
    require_scheduled(schedule_of(profile, Path()), Path("data/fits"))
    write_results(*analysis_files(analyse(Path("data"))))
