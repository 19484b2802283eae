"""Each stage and command of the rewrites study, from a user's file of synthetic pairs through the lock."""

import tempfile
from pathlib import Path

import click
import polars as pl

from benchmarks.commands import change, further_study, run, stage_seconds
from benchmarks.timing import hardware, print_table
from controlarm.studies.rewrites.corpus.demo import demo_pairs
from controlarm.studies.rewrites.corpus.source import Demo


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
        for what in "inputs", "ratings", "errors", "quarantine":
            time(f"controlarm rewrites export {what}", "../../../out")
        pl.read_ndjson(folder / "out/inputs.jsonl").select("pair_id", output="rewrite").write_csv(folder / "copy.csv")
        time("controlarm rewrites add system", "copy ../../../copy.csv")
    rows = [(stage, taken, after.get(stage)) for stage, taken in before.items()]
    print_table(["stage", "first run, s", "after the lock, s"], [*rows, ("all", before.total(), after.total())])
    print_table(["command", "seconds"], seconds.items())


if __name__ == "__main__":
    main()
