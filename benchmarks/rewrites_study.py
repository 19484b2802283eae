"""Each stage and command of the rewrites study, from a user's file of synthetic pairs through the lock."""

import tempfile
from pathlib import Path

import click
import polars as pl

from benchmarks.commands import change, further_study, run, stage_seconds
from benchmarks.timing import hardware, print_table
from controlarm.studies.rewrites.corpus.demo import demo_pairs
from controlarm.studies.rewrites.corpus.source import Demo
from controlarm.studies.rewrites.review.design import SCALES


@click.command(help=__doc__)
@click.option("--documents", default=400, help="The demo has 400.")
@click.option("--sentences", default=2, help="Of each passage. The demo has 2.")
def main(documents: int, sentences: int) -> None:
    pairs, seconds = demo_pairs(Demo(seed=1, documents=documents, sentences=sentences)), {}
    print(f"{hardware()}; {pairs.height:,} pairs of {pairs['original'].str.len_chars().mean():,.0f} characters\n")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        run("controlarm init study", folder)
        study = further_study(folder / "study", "rewrites")

        def time(command: str, arguments: str = "") -> None:
            seconds[command] = run(f"{command} {arguments}", study)

        pairs.write_csv(folder / "pairs.csv")
        time("controlarm rewrites add source", "mine ../../../pairs.csv")
        change(study / "params.yaml", "source", "mine")
        change(study / "params.yaml", "encoder", "none")
        before = stage_seconds(study)
        time("controlarm lock", "--accept-margin 0.01 --reason timing")
        after = stage_seconds(study)
        time("dvc repro")
        for what in "inputs", "pilot", "ratings", "errors", "quarantine", "items":
            time(f"controlarm rewrites export {what}", "../../../out")
        pl.read_ndjson(folder / "out/inputs.jsonl").select("pair_id", output="rewrite").write_csv(folder / "system.csv")
        sheet = pl.read_csv(min(folder.glob("out/rater-*.csv")))
        sheet.with_columns(**dict.fromkeys(SCALES, 3)).write_csv(folder / "ratings.csv")
        pl.read_csv(folder / "out/errors.csv").with_columns(labels=pl.lit("omission")).write_csv(folder / "labels.csv")
        pairs.select(text="original").drop_nulls().write_csv(folder / "corpus.csv")
        pairs.select(cost=pl.col("rewrite").str.len_chars().fill_null(0) / 1e6).write_csv(folder / "ledger.csv")
        for kind in "system", "ratings", "labels", "corpus", "ledger":
            time(f"controlarm rewrites add {kind}", f"mine ../../../{kind}.csv")
    rows = [(stage, taken, after.get(stage)) for stage, taken in before.items()]
    print_table(["stage", "first run, s", "after the lock, s"], [*rows, ("all", before.total(), after.total())])
    print_table(["command", "seconds"], seconds.items())


if __name__ == "__main__":
    main()
