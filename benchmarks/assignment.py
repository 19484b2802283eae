"""One assignment with its scores, against lap1015, SciPy, lapjv and POT on the same embeddings.

The rows are real ones, or lifelike ones (synthetic) where those are too few.
"""

import multiprocessing
from collections.abc import Iterator

import click
import numpy as np
import torch

from benchmarks.inputs import bare_product_seconds, on_the_clock, real_rows, rows_like
from benchmarks.timing import hardware, print_table
from controlarm.align import WassersteinProcrustes, assign, prepare
from controlarm.align.assignment import Matcher
from controlarm.align.guess import cold_guess
from controlarm.align.sides import open_bank
from controlarm.arrays.products import inner_products

CASES = {"square": 1, "near-square": 0.9963, "read-out": 0.9963, "oblong": 0.6224}  # keys for each query


def scipy_total(scores: np.ndarray) -> float:
    from scipy.optimize import linear_sum_assignment

    return scores[linear_sum_assignment(scores, maximize=True)].sum(dtype=float)


def lapjv_total(scores: np.ndarray) -> float:
    from lapjv import lapjv

    costs = np.pad(-scores, ((0, 0), (0, len(scores) - scores.shape[1])))
    return -costs[np.arange(len(costs)), lapjv(costs, force_doubles=True)[0]].sum(dtype=float)


def pot_total(scores: np.ndarray) -> float:
    import ot

    rows, columns = scores.shape
    costs = np.pad(scores.max() - scores.astype(float), ((0, 0), (0, int(rows > columns))))  # a column for the rest
    demand = np.append(np.ones(columns), rows - columns)[: costs.shape[1]]
    return scores[ot.emd(np.ones(rows), demand, costs, numItermax=10**9)[:, :columns] > 0.5].sum(dtype=float)


def lap1015_total(scores: np.ndarray) -> float:
    from py_lap_solver.solvers import Lap1015Solver

    columns = Lap1015Solver(maximize=True, use_openmp=False).solve_single(scores)  # its OpenMP totals were wrong
    return scores[columns >= 0, columns[columns >= 0]].sum(dtype=float)


BASELINES = {"lap1015": lap1015_total, "scipy": scipy_total, "lapjv": lapjv_total, "pot": pot_total}


def run_baseline(name: str, scores: np.ndarray, limit: float | None) -> tuple[float, float]:
    """Seconds and total, from a process that can be stopped; the total is NaN if it had to be."""
    BASELINES[name](np.random.default_rng(0).random((50, 50), np.float32))  # imports
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=lambda: sender.send(on_the_clock(lambda: BASELINES[name](scores))))
    process.start()
    sender.close()
    answer = receiver.recv() if receiver.poll(limit) else (limit, np.nan)
    process.kill()
    process.join()
    return answer


def upper_bound(queries: torch.Tensor, keys: torch.Tensor, scores: np.ndarray) -> float:
    """A total that no matching of all the keys can exceed. By duality that holds for any prices, so ours may serve."""
    market = Matcher(len(keys), screen=False)._solve(keys, queries, cold_guess(keys, queries))
    prices = np.maximum(market.prices, market.floor)
    prices -= prices.min()
    return (scores - prices[:, None]).max(axis=0).sum() + prices.sum()


def compare(
    name: str, queries: torch.Tensor, keys: torch.Tensor, baselines: tuple[str, ...], limit: float | None
) -> list[object]:
    """A row of `header`. Each baseline is charged the bare product for its scores; totals are on its scores."""
    seconds, pairs = on_the_clock(lambda: assign(queries, keys), 2)
    bare, scores = bare_product_seconds(queries, keys), inner_products(queries, keys).numpy()
    times, totals = np.transpose([run_baseline(baseline, scores, limit) for baseline in baselines])
    times, best = times + bare, np.fmax.reduce(totals)
    theirs = [f"over {time:.0f}" if np.isnan(total) else time for time, total in zip(times, totals, strict=True)]
    if np.isnan(best):
        best = upper_bound(queries, keys, scores)
    shortfall = (best - scores[pairs].sum(dtype=float)) / (abs(best) or 1)
    speed_up = f"over {times.min() / seconds:.0f}" if np.isnan(totals).all() else times.min() / seconds
    return [name, f"{len(queries):,} x {len(keys):,}", seconds, seconds / bare, *theirs, speed_up, f"{shortfall:.0e}"]


def header(baselines: tuple[str, ...]) -> list[str]:
    return ["case", "shape", "ours, s", "in products", *(f"{b}, s" for b in baselines), "speed-up", "shortfall"]


@click.command(help=__doc__)
@click.option("--case", "cases", multiple=True, type=click.Choice(CASES), default=list(CASES))
@click.option("--rows", "sizes", multiple=True, type=int, default=[10_000], show_default=True)
@click.option("--baseline", "baselines", multiple=True, type=click.Choice(BASELINES), default=list(BASELINES))
@click.option("--limit", type=float, help="Stop a baseline after this many seconds.")
def main(cases: tuple[str, ...], sizes: tuple[int, ...], baselines: tuple[str, ...], limit: float | None) -> None:
    real = real_rows()
    aligner = WassersteinProcrustes(restarts=8, iterations=3, device="cpu")
    x, y = (open_bank(prepare(side), torch.device("cpu"), "rows") for side in real)
    weights = torch.from_numpy(aligner._fit(x, y, None).alignment.map)
    coarse = aligner._match_clusters(x, y, np.empty((0, 2), int))

    def rows(size: int) -> Iterator[list[object]]:
        sides = real if size <= min(map(len, real)) else [rows_like(side.numpy(), size, "assignment") for side in real]
        random = np.random.default_rng(0)
        images, texts = (prepare(side).rows[random.permutation(len(side))[:size]] for side in sides)
        for case in cases:
            queries, keys = images @ (coarse if case == "read-out" else weights), texts[: round(size * CASES[case])]
            yield compare(case, queries, keys, baselines, limit)

    print(hardware())
    print_table(header(baselines), (row for size in sizes for row in rows(size)))


if __name__ == "__main__":
    main()
