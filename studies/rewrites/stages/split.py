"""Deal groups of linked documents to the splits and the held-out sets."""

import click

from controlarm.provenance.formats import write_json
from controlarm.rewrites import layout
from controlarm.rewrites.corpus.source import load_source
from controlarm.rewrites.frames import read_frame
from controlarm.rewrites.protocol import load_protocol
from controlarm.rewrites.splits.assign import assign_sets
from controlarm.rewrites.splits.describe import describe_sets
from controlarm.rewrites.splits.held_out import withhold
from controlarm.tables.stored import write_stored_table


@click.command()
@click.argument("source")
def main(source: str) -> None:
    pairs = read_frame(layout.PAIRS)
    withheld = withhold(pairs, load_source(source).held_out)
    items = assign_sets(pairs, withheld, load_protocol().split)
    write_stored_table(items, layout.ITEMS)
    write_json(layout.SETS, describe_sets(items, withheld))
