"""Fail if the split leaks."""

import click

from controlarm.provenance.formats import write_json
from controlarm.studies.rewrites import layout
from controlarm.studies.rewrites.protocol import load_protocol
from controlarm.studies.rewrites.splits.audit import audit_split
from controlarm.studies.rewrites.splits.split import load_split


@click.command()
def main() -> None:
    split = load_split()
    audit = audit_split(split.items, split.withheld, load_protocol().split.jaccard)
    write_json(layout.SPLIT_AUDIT, audit)
    for warning in audit["warnings"]:
        click.echo(f"Warning: {warning}", err=True)
