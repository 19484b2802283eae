"""Centre matching against MPOpt, on k-means centres of real embeddings. Both use one core; times are CPU times."""

import time
from functools import partial

import click
import numpy as np

from benchmarks.inputs import real_rows
from benchmarks.timing import hardware, print_table, timed
from controlarm.align import match_centers, prepare
from controlarm.align.centers import centred_gram
from controlarm.align.kmeans import kmeans
from controlarm.align.published import mpopt_match
from controlarm.provenance.streams import stream


@click.command(help=__doc__)
@click.option("--instances", default=30, show_default=True, help="Alternately from all real rows and the COCO sample.")
def main(instances: int) -> None:
    banks = [[prepare(rows).host_rows for rows in real_rows(sample_only)] for sample_only in (False, True)]
    match_centers(np.eye(3), np.eye(3))  # compiles
    results = []

    def compare(instance: int) -> list[object]:
        random = stream(instance, "benchmark centres")
        a, b = (kmeans(random.permutation(rows)[:10_000], 30, random) for rows in banks[instance % 2])
        grams = centred_gram(a), centred_gram(b)
        solvers = partial(match_centers, a, b, instance), partial(mpopt_match, *grams, random)
        seconds, orders = zip(*(timed(solver, clock=time.thread_time) for solver in solvers), strict=True)
        scale = np.linalg.norm(grams[0]) * np.linalg.norm(grams[1])
        ours, theirs = ((grams[0] * grams[1][order][:, order]).sum() / scale for order in orders)
        results.append([*seconds, ours - theirs])
        return [instance, *seconds, f"{ours:.6f}", f"{theirs:.6f}"]

    print(hardware())
    print_table(["instance", "ours, s", "MPOpt, s", "our CKA", "MPOpt's CKA"], map(compare, range(instances)))
    ours, theirs, lead = np.transpose(results)
    print_table(
        ["mean, s", "MPOpt's mean, s", "speed-up", "better", "equal", "worse"],
        [
            [
                ours.mean(),
                theirs.mean(),
                theirs.sum() / ours.sum(),
                *map(sum, (lead > 1e-9, abs(lead) <= 1e-9, lead < -1e-9)),
            ]
        ],
    )


if __name__ == "__main__":
    main()
