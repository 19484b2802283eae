"""Check and reduce the reference encoder's embeddings."""

from pathlib import Path

import click

from controlarm.provenance.site import project_root
from controlarm.sources.embeddings import write_embeddings
from controlarm.sources.identity import read_identity, rows_of
from controlarm.sources.roles import SPLIT_OF_ROLE
from controlarm.sources.settings import load_source


@click.command()
@click.argument("source")
def main(source: str) -> None:
    settings, identity = load_source(source, project_root()), read_identity(Path("data/identity.parquet"))
    for role in "train_x", "validation_x":
        write_embeddings(settings, role, len(rows_of(identity, SPLIT_OF_ROLE[role])), Path("data/reference", role))
