"""Draw the texts that people rate, and the errors that they label."""

import click

from controlarm.studies.rewrites import layout
from controlarm.studies.rewrites.frames import read_frame, write_tables
from controlarm.studies.rewrites.protocol import load_protocol
from controlarm.studies.rewrites.results import load_results
from controlarm.studies.rewrites.review.design import rating_design
from controlarm.studies.rewrites.review.errors import error_sample


@click.command()
def main() -> None:
    results, settings = load_results(), load_protocol().review
    errors = error_sample(results, read_frame(layout.QUARANTINE), settings)
    write_tables({"ratings": rating_design(results, settings), "errors": errors}, layout.SAMPLES)
