"""Score each encoder under a map that is given the pairs."""

from pathlib import Path

import click

from controlarm.cli.command import PlainErrors
from controlarm.pretraining.ceilings import write_ceilings


@click.command(cls=PlainErrors)
def main() -> None:
    write_ceilings(Path("data"))


if __name__ == "__main__":
    main()
