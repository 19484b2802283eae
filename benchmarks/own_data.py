"""Time and memory of the identity table from synthetic tables, beside polars' bare reading and joining of them."""

import multiprocessing
import resource
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import click
import polars as pl

from controlarm.sources.identity import SPLITS
from controlarm.sources.own import identity_from_tables

# Each gives the ids of numbered items. Those of `mixed` have no one form, so they get the whole search for respellings.
KINDS: dict[str, Callable[[pl.Expr], pl.Expr]] = {
    "plain": lambda n: pl.format("img_{}", n),
    "padded": lambda n: n.cast(pl.String).str.zfill(12),
    "url": lambda n: pl.format(
        "https://images.example.org/photos/{}/{}/{}_{}.jpg", n % 97, n % 1009, n, n.hash() % 10**9
    ),
    "mixed": lambda n: pl.format(
        "https://{}.example.org/{}/{}.jpg",
        (n % 997).cast(pl.String).cast(pl.Binary).bin.encode("base64"),
        n % 89,
        n.hash(),
    ),
}


def write_tables(folder: Path, kind: str, rows: int) -> None:
    """Two training sets of `rows` rows, and a tenth as many validation rows. train_y overlaps both others."""
    number, name = pl.col("number"), KINDS[kind]
    numbers = pl.LazyFrame({"number": pl.int_range(rows, eager=True).shuffle(seed=0)})
    numbers.select(item_id=name(number)).sink_csv(folder / "train_x.csv")
    numbers.filter(number < rows // 10).select(item_id=name(number + rows)).sink_csv(folder / "validation.csv")
    texts = numbers.select(item_id=pl.format("text-{}", number), source_id=name(number + rows * 55 // 100))
    texts.sink_csv(folder / "train_y.csv")


def ours(folder: Path) -> tuple[float, float]:
    started = time.perf_counter()
    identity_from_tables({split: folder / f"{split}.csv" for split in SPLITS})
    return time.perf_counter() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def bare(folder: Path) -> float:
    started = time.perf_counter()
    tables = {split: pl.read_csv(folder / f"{split}.csv", infer_schema=False) for split in SPLITS}
    for other in ("train_x", "validation"):
        tables["train_y"].join(tables[other], left_on="source_id", right_on="item_id", how="semi")
    return time.perf_counter() - started


@click.command()
@click.argument("cases", nargs=-1, metavar="[KIND:ROWS]...")
def main(cases: tuple[str, ...]) -> None:
    for case in cases or ("plain:100000", "plain:10000000", "url:2000000", "mixed:2000000"):
        kind, rows = case.split(":")
        fresh = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1)
        with tempfile.TemporaryDirectory() as scratch, fresh:
            fresh.submit(write_tables, folder := Path(scratch), kind, int(rows)).result()
            (seconds, peak), floor = fresh.submit(ours, folder).result(), fresh.submit(bare, folder).result()
        click.echo(
            f"{int(rows):,} {kind} ids: {seconds:.1f} s, {seconds / floor:.1f}x the bare join, peak {peak:.2f} GB"
        )


if __name__ == "__main__":
    main()
