"""Check or compute one cache, and reduce it to a unit row for each item."""

from pathlib import Path

import click

from controlarm.cli.command import PlainErrors
from controlarm.sources.embeddings import write_embeddings
from controlarm.sources.identity import read_identity, rows_of
from controlarm.sources.reduced import write_ids
from controlarm.sources.roles import ROLES, SPLIT_OF_ROLE, Role
from controlarm.sources.settings import load_source


@click.command(cls=PlainErrors)
@click.argument("source")
@click.argument("role", type=click.Choice(ROLES))
def main(source: str, role: Role) -> None:
    items = rows_of(read_identity(Path("data/identity.parquet")), SPLIT_OF_ROLE[role])
    settings, folder = load_source(source), Path("data/embeddings", role)
    write_embeddings(settings, role, len(items), folder)
    if settings.encoder_of(role):
        write_ids(items["item_id"].to_list(), folder)


if __name__ == "__main__":
    main()
