"""Hold the run against its registration, and label its evidence."""

from pathlib import Path

import click

from controlarm.provenance.formats import write_json
from controlarm.studies.pretraining.design import Params
from controlarm.studies.pretraining.study import plan_record


@click.command()
@click.argument("source")
@click.argument("corpus")
@click.argument("profile")
def main(source: str, corpus: str, profile: str) -> None:
    write_json(Path("data/plan.json"), plan_record(Params(source=source, corpus=corpus, profile=profile), Path()))
