"""Learn, train or read every system."""

import click

from controlarm.studies.rewrites.protocol import load_protocol
from controlarm.studies.rewrites.splits.split import load_split
from controlarm.studies.rewrites.systems.build import build_systems
from controlarm.studies.rewrites.systems.runs import write_runs
from controlarm.studies.rewrites.systems.settings import load_experiment


@click.command()
@click.argument("source")
@click.argument("experiment")
@click.argument("budget")
def main(source: str, experiment: str, budget: str) -> None:
    most_characters = load_protocol().validation.most_characters
    write_runs(build_systems(load_split(), load_experiment(experiment, budget), source, most_characters))
