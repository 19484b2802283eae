import click

from controlarm.provenance.git import git
from controlarm.provenance.site import project_root


@click.command()
@click.argument("name", type=click.Choice(["families", "leakage", "pretraining", "rewrites"]))
def command(name: str) -> None:
    """Add a further study, with its own pipeline and settings, in studies/."""
    from controlarm.cli.study_files import add_further_study

    root = project_root()
    git(root, "add", "--", *add_further_study(root, name))
    click.echo(f"Added studies/{name}. Commit it, change to it and run `dvc repro`.")
