from pathlib import Path

import click

from controlarm.cli.names import check_name
from controlarm.errors import UserError
from controlarm.provenance.site import project_root


@click.group()
def command() -> None:
    """Add texts for the pretraining study."""


@command.command()
@click.argument("name", callback=check_name)
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--replace", is_flag=True, help="Pin this file although NAME already pins another.")
@click.option("--ids", metavar="REGEX|distinct", help="The part of an id that counts, or that like ids are distinct.")
def add(name: str, file: Path, replace: bool, ids: str | None) -> None:
    """Pin the table FILE by SHA-256 as the corpus NAME.

    It needs the columns source_id (or image_id) and text (or caption). Its hash goes into
    studies/pretraining/conf/corpus/NAME.yaml; where it lies stays at this site.
    """
    from controlarm.studies.pretraining.pool import add_pool

    if not (study := project_root() / "studies/pretraining").is_dir():
        raise UserError("there is no pretraining study here; run `controlarm add pretraining`")
    texts = add_pool(study, name, file, replace, ids)
    click.echo(
        f"Pinned {len(texts):,} texts of {texts['source'].drop_nulls().n_unique():,} sources. "
        f"Set `corpus: {name}` in studies/pretraining/params.yaml to use them."
    )
