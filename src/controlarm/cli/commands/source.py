from pathlib import Path

import click

from controlarm.cli.names import check_name
from controlarm.provenance.site import project_root


@click.group()
def command() -> None:
    """Add a source of data."""


@command.command()
@click.argument("name", callback=check_name)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--replace", is_flag=True, help="Pin this folder although NAME already pins other files.")
def add(name: str, folder: Path, replace: bool) -> None:
    """Pin FOLDER by SHA-256 as the source NAME.

    FOLDER has the published layout or tables of your own, with or without embeddings. Names and hashes go into
    conf/source/NAME.yaml; where the folder lies stays at this site.
    """
    from controlarm.sources.add import add_source

    source = add_source(project_root(), name, folder, replace)
    click.echo(
        f"conf/source/{name}.yaml pins {len(source.metadata)} metadata files and {len(source.embeddings)} caches. "
        f"Set `source: {name}` in params.yaml to use it."
    )
