"""Read or generate the pairs, put placeholders in, and quarantine those that fail validation."""

import click

from controlarm.studies.rewrites import layout
from controlarm.studies.rewrites.corpus.build import build_corpus
from controlarm.studies.rewrites.corpus.source import load_source
from controlarm.studies.rewrites.protocol import load_protocol
from controlarm.tables.stored import write_stored_table


@click.command()
@click.argument("source")
def main(source: str) -> None:
    valid, quarantined = build_corpus(load_source(source), load_protocol().validation)
    write_stored_table(valid, layout.PAIRS)
    write_stored_table(quarantined, layout.QUARANTINE)
    click.echo(f"{valid.height:,} pairs are valid, and {quarantined.height:,} are quarantined.")
