"""Choose the system on val, hold the run against its registration, and label its evidence."""

import click

from controlarm.studies.rewrites.study import write_standing


@click.command()
def main() -> None:
    write_standing()
