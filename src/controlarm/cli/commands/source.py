import os
from pathlib import Path
from typing import Any

import click

from controlarm.cli.names import check_name
from controlarm.errors import UserError
from controlarm.provenance.site import project_root

PLANTED_OVERLAP = 0.25


@click.group()
def command() -> None:
    """Add a source of data."""


@command.command()
@click.argument("name", callback=check_name)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--use", is_flag=True, help="Also choose it in params.yaml.")
@click.option("--replace", is_flag=True, help="Pin this folder although NAME already pins other files.")
@click.option("--x-encoder", metavar="NAME", help="Compute the x side's caches with this entry of conf/encoders.yaml.")
@click.option("--y-encoder", metavar="NAME", help="Compute the y side's caches with this entry of conf/encoders.yaml.")
@click.option("--train-x", metavar="FILE", help="The table of the x side's training items.")
@click.option("--train-y", metavar="FILE", help="The table of the y side's training items.")
@click.option("--validation", metavar="FILE", help="The table of the validation pairs.")
@click.option("--source-map", metavar="FILE", help="A table from item ids to source ids.")
@click.option("--captions", metavar="FILE", help="One table of images and captions, to be split into those three.")
@click.option(
    "--overlap",
    type=click.FloatRange(0, 1),
    help=f"With --captions: the share of images whose captions are leaked into train_y. [default: {PLANTED_OVERLAP}]",
)
@click.option("--images", multiple=True, metavar="[ROLE=]PLACE", help="A folder, archive or shards of images.")
@click.option("--embeddings", multiple=True, metavar="ROLE=FILE", help="The embeddings of one role.")
@click.option(
    "--column",
    "columns",
    multiple=True,
    metavar="[TABLE.]MEANING=NAME",
    help="The column that holds the id, source, text, image, category, length, split, x_item or embedding.",
)
@click.option("--ids", metavar="REGEX|distinct", help="The part of an id that counts, or that like ids are distinct.")
def add(name: str, folder: Path, use: bool, replace: bool, **given: Any) -> None:
    """Pin FOLDER by SHA-256 as the source NAME.

    FOLDER has the published layout or tables of your own, with or without embeddings and images. Options name the
    files and columns that do not have the usual names. A ROLE is train_x, train_y, validation_x or validation_y.
    Names and hashes go into conf/source/NAME.yaml; where the folder lies stays at this site.
    """
    from controlarm.sources.add import add_source

    root, findings = project_root(), list[tuple[str, str]]()
    encoders = {side: given[f"{side}_encoder"] for side in "xy" if given[f"{side}_encoder"]}
    source = add_source(root, name, folder, replace, encoders, _options(folder, given), findings)
    found = [(f"{key} metadata", file.path) for key, file in source.metadata.items() if key not in dict(findings)]
    found += [
        (f"{role} embeddings", file.path) for role, file in source.embeddings.items() if not source.encoder_of(role)
    ]
    found += [(f"{role} ids", file.path) for role, file in source.embedding_ids.items()]
    found += [(f"{role} images", file.path) for role, files in source.images.items() for file in files]
    found += [("text_images embeddings", source.text_images.path)] if source.text_images else []
    found += [(kind, file.path) for kind, files in source.annotations.items() for file in files]
    found += [(f"{side} encoder", encoder) for side, encoder in source.encoders.items()]
    if source.planted_overlap is not None:
        planted = f"the captions of {source.planted_overlap:.0%} of the training and validation images"
        found.append(("planted overlap", f"the training texts include {planted}"))
    for role, what in found + findings:
        click.echo(f"{role:<25}{'the folder itself' if what == '.' else what}")
    if use:
        from controlarm.registry.dvc_private import set_parameter

        set_parameter(str(root / "params.yaml"), f"source='{name}'")
    advice = "Run `dvc repro`." if use else f"Runs use it when params.yaml says `source: {name}`."
    click.echo(f"conf/source/{name}.yaml pins these. {advice}")


def _options(folder: Path, given: dict[str, Any]) -> dict[str, Any]:
    splits = ("train_x", "train_y", "validation")
    files = {name: given[name] for name in (*splits, "source_map") if given[name]}
    options: dict[str, Any] = {"ids": given["ids"], "planted_overlap": given["overlap"]}
    if given["captions"]:
        if files:
            raise UserError("--captions takes the place of the other tables; give either it or them")
        files = dict.fromkeys(splits, given["captions"])
        options["planted_overlap"] = PLANTED_OVERLAP if given["overlap"] is None else given["overlap"]
    elif given["overlap"] is not None:
        raise UserError("--overlap needs --captions FILE")
    for kind in "images", "embeddings":
        for role, _, path in (each.rpartition("=") for each in given[kind]):
            files[f"{kind}.{role}" if role else kind] = path
    options["columns"] = {key: column for key, _, column in (each.partition("=") for each in given["columns"])}
    return options | {"files": {key: _within(folder, path) for key, path in files.items()}}


def _within(folder: Path, path: str) -> str:
    """A path may be given from the folder, or from where the command runs."""
    top = Path(os.path.abspath(folder))  # noqa: PTH100 (links inside the folder are not followed)
    for start in (top, Path.cwd()):
        full = Path(os.path.normpath(start / path))
        if full.is_relative_to(top) and (full.exists() or any(full.parent.glob(full.name))):
            return full.relative_to(top).as_posix()
    raise UserError(f"there is no {path} in {folder}; name a file in that folder, or a folder above both as FOLDER")
