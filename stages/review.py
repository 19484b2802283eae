"""Make the blind review page for the matches, and turn its decisions into precision by score band."""

from pathlib import Path

import click
import polars as pl

from controlarm.leaks.decisions import pinned_verdicts
from controlarm.leaks.matches import read_matches
from controlarm.leaks.precision import found_table, precision_table
from controlarm.provenance.atomic import write_text
from controlarm.sources.settings import load_source
from controlarm.tables.write import write_csv


@click.command()
@click.argument("name")
def main(name: str) -> None:
    source, matches = load_source(name), read_matches(Path("data/duplicates"))
    page, tables = Path("data/review/pairs.html"), Path("metrics/near_duplicates")
    drawn, verdicts = [], {}
    if matches.inputs and {"train_x", "train_y", "validation_x"} <= source.images.keys():
        from controlarm.leaks.review import draw_sample
        from controlarm.leaks.review_page import review_page

        sample, verdicts = draw_sample(source, matches), pinned_verdicts(Path(), name)
        drawn = [(pair.detector, pair.band, pair.id) for pair in sample]
        write_text(page, review_page(name, sample))
        ids = {pair.id for pair in sample}
        click.echo(f"{len(ids & verdicts.keys())} of the {len(ids)} pairs of {page} are decided; see {tables}")
    else:
        write_text(page.with_name("none.txt"), "A review needs a detector in the profile, and the source's images.\n")
        if matches.inputs:
            click.echo(f"The matches cannot be reviewed, because {name} does not pin all their images; see {tables}")
    for file, table in (
        ("found.csv", found_table(matches)),
        ("precision.csv", precision_table(matches, drawn, verdicts)),
    ):
        write_csv(table.with_columns(synthetic=pl.repeat(source.synthetic, pl.len())), tables / file)
