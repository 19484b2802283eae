"""Deal groups of linked documents to the splits and the held-out sets."""

import click

from controlarm.provenance.formats import write_json
from controlarm.studies.rewrites import layout
from controlarm.studies.rewrites.corpus.source import load_source
from controlarm.studies.rewrites.frames import read_frame
from controlarm.studies.rewrites.protocol import load_protocol
from controlarm.studies.rewrites.splits.assign import assign_sets
from controlarm.studies.rewrites.splits.describe import describe_sets
from controlarm.studies.rewrites.splits.held_out import withhold
from controlarm.tables.stored import write_stored_table


@click.command()
@click.argument("source")
def main(source: str) -> None:
    pairs = read_frame(layout.PAIRS)
    withheld = withhold(pairs, load_source(source).held_out)
    items = assign_sets(pairs, withheld, load_protocol().split)
    write_stored_table(items, layout.ITEMS)
    write_json(layout.SETS, describe_sets(items, withheld))
