"""Analyse the ratings and labels that have come back."""

import click

from controlarm.rewrites import layout
from controlarm.rewrites.frames import write_tables
from controlarm.rewrites.protocol import load_protocol
from controlarm.rewrites.registration import load_standing
from controlarm.rewrites.review.findings import review_tables


@click.command()
def main() -> None:
    write_tables(review_tables(load_standing(), load_protocol().review), layout.FINDINGS / "review")
