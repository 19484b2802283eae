"""Learn, train or read every system."""

import click

from controlarm.cli.command import PlainErrors
from controlarm.rewrites.protocol import load_protocol
from controlarm.rewrites.splits.split import load_split
from controlarm.rewrites.systems.build import build_systems
from controlarm.rewrites.systems.runs import write_runs
from controlarm.rewrites.systems.settings import load_experiment


@click.command(cls=PlainErrors)
@click.argument("source")
@click.argument("experiment")
@click.argument("budget")
def main(source: str, experiment: str, budget: str) -> None:
    most_characters = load_protocol().validation.most_characters
    write_runs(build_systems(load_split(), load_experiment(experiment, budget), source, most_characters))


if __name__ == "__main__":
    main()
