"""Time and memory of the identity table from synthetic tables, beside polars' bare reading and joining of them."""

import multiprocessing
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import click
import numpy as np
import polars as pl

from controlarm.sources.own import identity_from_tables
from controlarm.sources.own_files import find_files

VALIDATION_ROWS = 5_000


def write_tables(folder: Path, rows: int) -> None:
    """Two training sets of `rows` rows and a map. One source in ten is unknown."""
    random = np.random.default_rng(0)
    images = pl.int_range(2 * rows, eager=True).cast(pl.String).str.zfill(9)
    texts = "caption-" + images[:rows]
    sources = images.gather(random.integers(len(images), size=rows)).scatter(np.arange(0, rows, 10), None)
    pl.DataFrame({"item_id": images[:rows]}).write_csv(folder / "train_x.csv")
    pl.DataFrame({"item_id": texts}).write_csv(folder / "train_y.csv")
    pl.DataFrame({"item_id": images[-VALIDATION_ROWS:]}).write_csv(folder / "validation.csv")
    pl.DataFrame({"item_id": texts, "source_id": sources}).write_csv(folder / "source_map.csv")


def measure(folder: Path) -> str:
    started = time.perf_counter()
    files = find_files(folder)[0]
    identity_from_tables(files)
    ours, peak = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    started = time.perf_counter()
    tables = {name: pl.read_csv(path, infer_schema=False) for name, path in files.items()}
    sources = tables["train_y"].join(tables["source_map"], on="item_id")["source_id"]
    for other in ("train_x", "validation"):
        sources.is_in(tables[other]["item_id"].implode())
    return f"{ours:.1f} s, {ours / (time.perf_counter() - started):.0f}x a join without checks, peak {peak:.2f} GB"


@click.command()
@click.argument("sizes", nargs=-1, type=int)
def main(sizes: tuple[int, ...]) -> None:
    for rows in sizes or (100_000, 1_000_000):
        spawn = multiprocessing.get_context("spawn")
        with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1, spawn) as fresh:
            write_tables(Path(folder), rows)
            click.echo(f"{rows:,} rows a side: {fresh.submit(measure, Path(folder)).result()}")


if __name__ == "__main__":
    main()
