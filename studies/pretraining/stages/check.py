"""Exit non-zero if a fit failed."""

from pathlib import Path

import click

from controlarm.cli.command import PlainErrors
from controlarm.registry.attempts import require_success


@click.command(cls=PlainErrors)
def main() -> None:
    require_success(Path())


if __name__ == "__main__":
    main()
