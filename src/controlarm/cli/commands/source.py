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
@click.option("--x-encoder", metavar="NAME", help="Compute the x side's caches with this entry of conf/encoders.yaml.")
@click.option("--y-encoder", metavar="NAME", help="Compute the y side's caches with this entry of conf/encoders.yaml.")
def add(name: str, folder: Path, replace: bool, x_encoder: str | None, y_encoder: str | None) -> None:
    """Pin FOLDER by SHA-256 as the source NAME.

    FOLDER has the published layout or tables of your own, with or without embeddings and images. Names and hashes
    go into conf/source/NAME.yaml; where the folder lies stays at this site.
    """
    from controlarm.sources.add import add_source

    encoders = {side: encoder for side, encoder in [("x", x_encoder), ("y", y_encoder)] if encoder}
    source = add_source(project_root(), name, folder, replace, encoders)
    images = f"It also pins the images of {', '.join(source.images)}. " if source.images else ""
    computed = "".join(f"{encoder} will compute the {side} side. " for side, encoder in source.encoders.items())
    click.echo(
        f"conf/source/{name}.yaml pins {len(source.metadata)} metadata files and {len(source.embeddings)} caches. "
        f"{images}{computed}Set `source: {name}` in params.yaml to use it."
    )
