"""Analyse the ratings and labels that have come back."""

import click

from controlarm.studies.rewrites import layout
from controlarm.studies.rewrites.frames import write_tables
from controlarm.studies.rewrites.plan import load_standing
from controlarm.studies.rewrites.protocol import load_protocol
from controlarm.studies.rewrites.review.findings import review_tables


@click.command()
def main() -> None:
    write_tables(review_tables(load_standing(), load_protocol().review), layout.FINDINGS / "review")
