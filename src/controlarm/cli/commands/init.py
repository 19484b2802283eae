from pathlib import Path

import click

from controlarm.errors import UserError
from controlarm.provenance.git import ask_git, author, git


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
def command(folder: Path) -> None:
    """Make a new study in FOLDER, ready for `dvc repro`."""
    from controlarm.cli.study_files import install_files

    if folder.exists() and any(path.name != ".git" for path in folder.iterdir()):
        raise UserError(f"{folder} is not empty; name a new folder, or run `controlarm upgrade` in an existing study")
    if not (folder / ".git").exists():
        _refuse_nesting(folder.resolve())
        folder.mkdir(parents=True, exist_ok=True)
        git(folder, "init")
    install_files(folder)
    git(folder, "add", "--all")
    git(folder, "commit", "--message", "Start a controlarm study", **author(folder))
    click.echo(f"Made a study in {folder}. Change to it and run `dvc repro`; its README.md says what comes next.")


def _refuse_nesting(folder: Path) -> None:
    above = next(parent for parent in folder.parents if parent.is_dir())
    outer = ask_git(above, "rev-parse", "--show-toplevel")
    if outer and not ask_git(above, "check-ignore", f"{folder}/"):
        raise UserError(
            f"{folder} lies inside the git repository {outer.decode().strip()}, which would see none of it: a study is "
            "a repository of its own, whose history shows what was seen before a lock. Name a folder outside, "
            "or first add this one to that repository's .gitignore"
        )
