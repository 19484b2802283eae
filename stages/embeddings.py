"""Check or compute the four caches, and reduce each to a unit row for each item."""

from pathlib import Path

import click

from controlarm.sources.embeddings import write_embeddings
from controlarm.sources.identity import read_identity, rows_of
from controlarm.sources.reduced import write_ids
from controlarm.sources.roles import SPLIT_OF_ROLE
from controlarm.sources.settings import load_source


@click.command()
@click.argument("source")
def main(source: str) -> None:
    settings, identity = load_source(source), read_identity(Path("data/identity.parquet"))
    for role, split in SPLIT_OF_ROLE.items():
        items, folder = rows_of(identity, split), Path("data/embeddings", role)
        write_embeddings(settings, role, len(items), folder)
        if settings.encoder_of(role):
            write_ids(items["item_id"].to_list(), folder)
