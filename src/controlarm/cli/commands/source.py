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
    found = [(f"{key} metadata", file.path) for key, file in source.metadata.items()]
    found += [
        (f"{role} embeddings", file.path) for role, file in source.embeddings.items() if not source.encoder_of(role)
    ]
    found += [(f"{role} images", file.path) for role, files in source.images.items() for file in files]
    found += [("text_images embeddings", source.text_images.path)] if source.text_images else []
    found += [(kind, file.path) for kind, files in source.annotations.items() for file in files]
    found += [(f"{side} encoder", encoder) for side, encoder in source.encoders.items()]
    for role, what in found:
        click.echo(f"{role:<25}{what}")
    click.echo(f"conf/source/{name}.yaml pins these. Set `source: {name}` in params.yaml to use it.")
