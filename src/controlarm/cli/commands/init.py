from pathlib import Path

import click

from controlarm.cli.study_files import install_files, set_further_studies_aside
from controlarm.errors import UserError
from controlarm.provenance.git import author, git


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
def command(folder: Path) -> None:
    """Make a new study in FOLDER, ready for `dvc repro`."""
    if folder.exists() and any(folder.iterdir()):
        raise UserError(f"{folder} is not empty; name a new folder, or run `controlarm upgrade` in an existing study")
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init")
    install_files(folder)
    set_further_studies_aside(folder)
    git(folder, "add", "--all")
    git(folder, "commit", "--message", "Start a controlarm study", **author(folder))
    click.echo(f"Made a study in {folder}. Change to it and run `dvc repro`.")
    click.echo("To use one of the further studies in studies/, first delete its line from .dvcignore.")
