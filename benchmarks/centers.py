"""Centre matching against MPOpt, on k-means centres of real embeddings.

Each solver uses one core and is timed in CPU time; instances run side by side, one a core.
"""

import multiprocessing
import time
from functools import cache, partial

import click
import numpy as np

from benchmarks.inputs import real_rows
from benchmarks.timing import hardware, print_table, timed
from controlarm.align import match_centers, prepare
from controlarm.align.centers import centred_gram
from controlarm.align.kmeans import kmeans
from controlarm.align.published import mpopt_match
from controlarm.provenance.streams import stream


@cache
def bank(sample_only: bool) -> list[np.ndarray]:
    return [prepare(rows).host_rows for rows in real_rows(sample_only)]


def compare(instance: int) -> list[float]:
    """Our seconds and MPOpt's, then our CKA and MPOpt's."""
    random = stream(instance, "benchmark centres")
    a, b = (kmeans(random.permutation(rows)[:10_000], 30, random) for rows in bank(instance % 2 == 1))
    match_centers(np.eye(3), np.eye(3))  # compiles
    grams = centred_gram(a), centred_gram(b)
    solvers = partial(match_centers, a, b, instance), partial(mpopt_match, *grams, random)
    seconds, orders = zip(*(timed(solver, clock=time.thread_time) for solver in solvers), strict=True)
    scale = np.linalg.norm(grams[0]) * np.linalg.norm(grams[1])
    return [*seconds, *((grams[0] * grams[1][order][:, order]).sum() / scale for order in orders)]


@click.command(help=__doc__)
@click.option("--instances", default=20, show_default=True, help="Alternately from all real rows and the COCO sample.")
def main(instances: int) -> None:
    results = []

    def keep(result: list[float]) -> list[object]:
        results.append(result)
        return [len(results) - 1, *result[:2], *(f"{cka:.6f}" for cka in result[2:])]

    print(hardware())
    with multiprocessing.get_context("spawn").Pool() as pool:
        header = ["instance", "ours, s", "MPOpt, s", "our CKA", "MPOpt's CKA"]
        print_table(header, map(keep, pool.imap(compare, range(instances))))
    ours, theirs, our_cka, their_cka = np.transpose(results)
    lead = our_cka - their_cka
    counts = map(sum, (lead > 1e-9, abs(lead) <= 1e-9, lead < -1e-9))
    print_table(
        ["mean, s", "MPOpt's mean, s", "speed-up", "better", "equal", "worse"],
        [[ours.mean(), theirs.mean(), theirs.sum() / ours.sum(), *counts]],
    )


if __name__ == "__main__":
    main()
