"""CPU time, bids and peak memory of one fit in each world, in a process of its own."""

import multiprocessing
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import click
import numpy as np
import torch

from benchmarks.inputs import WORLDS, world_rows
from benchmarks.timing import hardware, peak_gigabytes, print_table, timed
from controlarm.align import WassersteinProcrustes, auction

ROLES = "train_x", "train_y"


def save(folder: str, world: str) -> None:
    for role, rows in zip(ROLES, world_rows(world, *ROLES), strict=True):
        np.save(Path(folder, f"{role}.npy"), rows)


def measure(folder: str) -> list[object]:
    torch.set_num_threads(1)
    x, y = (np.load(Path(folder, f"{role}.npy")) for role in ROLES)
    WassersteinProcrustes(3, 1, 3000, 6, device="cpu").fit(x[:3100], y[:3100])  # compiles
    aligner, bid, bids = WassersteinProcrustes(seed=1, device="cpu"), auction.bid, []

    def counted(*arguments):
        found = bid(*arguments)
        bids.append(found[0])
        return found

    with patch.object(auction, "bid", counted):
        seconds, _ = timed(lambda: aligner.fit(x, y), clock=time.process_time)
    a_row = sum(bids) / aligner.batch_size / (aligner.iterations + len(aligner.record["read_out_blocks"]))
    return [f"{len(x):,} x {len(y):,}", seconds, a_row, peak_gigabytes()]


@click.command(help=__doc__)
@click.option("--world", "worlds", multiple=True, type=click.Choice(WORLDS), default=WORLDS, show_default=True)
def main(worlds: tuple[str, ...]) -> None:
    print(hardware())
    context = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as folder, context.Pool(1, maxtasksperchild=1) as pool:

        def row(world: str) -> list[object]:
            pool.apply(save, (folder, world))
            return [world, *pool.apply(measure, (folder,))]

        print_table(["world", "rows", "CPU seconds", "bids a row and matching", "peak memory, GB"], map(row, worlds))


if __name__ == "__main__":
    main()
