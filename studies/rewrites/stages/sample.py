"""Draw the texts that people rate, and the errors that they label."""

import click

from controlarm.rewrites import layout
from controlarm.rewrites.frames import read_frame, write_tables
from controlarm.rewrites.protocol import load_protocol
from controlarm.rewrites.results import load_results
from controlarm.rewrites.review.design import rating_design
from controlarm.rewrites.review.errors import error_sample


@click.command()
def main() -> None:
    results, settings = load_results(), load_protocol().review
    errors = error_sample(results, read_frame(layout.QUARANTINE), settings)
    write_tables({"ratings": rating_design(results, settings), "errors": errors}, layout.SAMPLES)
