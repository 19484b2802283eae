"""Exit non-zero if a fit failed."""

from pathlib import Path

import click

from controlarm.registry.attempts import require_success


@click.command()
def main() -> None:
    require_success(Path())
