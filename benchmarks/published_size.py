"""Time and peak memory of one fit on the demo world at the published sizes (synthetic), in a process of its own."""

import multiprocessing
import tempfile
from pathlib import Path

import click
import numpy as np
import torch

from benchmarks.inputs import synthetic_rows
from benchmarks.timing import hardware, peak_gigabytes, print_table, timed
from controlarm.align import WassersteinProcrustes
from controlarm.arrays.rows import choose_device


def measure(folder: str, text_rows: int, device: str) -> list[object]:
    x, y = (np.load(Path(folder, f"{role}.npy")) for role in ("train_x", "train_y"))
    start_up, _ = timed(lambda: WassersteinProcrustes(3, 1, 1024, 2, device=device).fit(x[:1100], y[:1100]))
    seconds, _ = timed(lambda: WassersteinProcrustes(device=device).fit(x, y[:text_rows]))
    on_gpu = torch.cuda.max_memory_allocated() / 1e9 if torch.cuda.is_initialized() else None
    return [len(x), text_rows, torch.get_num_threads(), seconds, start_up, peak_gigabytes(), on_gpu]


@click.command(help=__doc__)
@click.option("--device", default="auto", show_default=True)
@click.option("--text-rows", multiple=True, type=int, default=[19_561, 9_963], show_default=True)
def main(device: str, text_rows: tuple[int, ...]) -> None:
    chosen = choose_device(device)
    print(hardware(), torch.cuda.get_device_name(chosen) if chosen.type == "cuda" else "")
    context = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as folder, context.Pool(1, maxtasksperchild=1) as pool:
        for role in ("train_x", "train_y"):
            np.save(Path(folder, f"{role}.npy"), synthetic_rows(role))
        print_table(
            ["images", "texts", "threads", "fit, s", "start-up, s", "peak memory, GB", "on the GPU, GB"],
            (pool.apply(measure, (folder, rows, device)) for rows in text_rows),
        )


if __name__ == "__main__":
    main()
