"""Choose the system on val, hold the run against its registration, and label its evidence."""

import click

from controlarm.cli.command import PlainErrors
from controlarm.rewrites.registration import write_standing


@click.command(cls=PlainErrors)
def main() -> None:
    write_standing()


if __name__ == "__main__":
    main()
