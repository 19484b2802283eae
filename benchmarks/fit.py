"""One whole fit at the paper's settings on real embeddings, against the published solvers on the same cores.

A fit with the published solvers takes most of an hour, so its total is extrapolated: each solver is timed on a few of
the very inputs that the fast fit met. Of the read-out, only the first and largest block is charged.
"""

from functools import partial

import click
import numpy as np
import torch

from benchmarks.inputs import bare_product_seconds, real_rows
from benchmarks.timing import hardware, print_table, timed
from controlarm.align import WassersteinProcrustes, published
from controlarm.align.centers import centred_gram


class Watched(WassersteinProcrustes):
    """Keeps the inputs of the read-out's first block, and of the refinement steps in `steps`."""

    def _matcher(self, y):
        match, self.calls = super()._matcher(y), 0

        def watch(queries, keys, key_ids):
            self.calls += 1
            if self.read_out is None:
                self.read_out = queries, keys
            elif self.calls in self.steps:
                self.refinement.append((queries, keys))
            return match(queries, keys, key_ids)

        return watch


@click.command(help=__doc__)
@click.option("--samples", default=3, show_default=True, help="Timings of each published solver.")
@click.option("--swapped", is_flag=True, help="Map the texts to the images, on which no solver was tuned.")
def main(samples: int, swapped: bool) -> None:
    images, texts = real_rows()[:: -1 if swapped else 1]
    WassersteinProcrustes(3, 1, 3000, 6, device="cpu").fit(images[:3100], texts[:3100])  # compiles
    aligner = Watched(seed=1, device="cpu")
    aligner.read_out, aligner.refinement = None, []
    aligner.steps = [round(aligner.iterations * (i + 0.5) / samples) for i in range(samples)]
    seconds, (x, y) = timed(lambda: (aligner._bank(images, "x"), aligner._bank(texts, "y")))
    seconds += timed(lambda: aligner._fit(x, y, None))[0]
    bare = bare_product_seconds(*aligner.refinement[0]) * (aligner.iterations + 1)
    print(f"{hardware()}; {len(images):,} x {len(texts):,} rows: {seconds:.1f} s, {seconds / bare:.2f} bare products")

    random = np.random.default_rng(0)
    batches = [side.take(aligner._draw(side, random)).numpy() for side in (x, y) * samples]
    grams = [map(centred_gram, pair) for pair in zip(aligner._centers(x, "x"), aligner._centers(y, "y"), strict=True)]
    weights = torch.from_numpy(aligner.alignment.map)
    parts = {
        "k-means": (2 * aligner.restarts, [partial(published.sklearn_kmeans, rows, 30, random) for rows in batches]),
        "MPOpt": (aligner.restarts, [partial(published.mpopt_match, *pair, random) for pair in grams[:samples]]),
        "SciPy, read-out": (1, [partial(published.scipy_assignment, *aligner.read_out)]),
        "SciPy, refinement": (
            aligner.iterations,
            [partial(published.scipy_assignment, *p) for p in aligner.refinement],
        ),
        "map and polar factor": (
            aligner.iterations + 1,
            [partial(lambda a, b: torch.linalg.svd((a @ weights).T @ b), *pair) for pair in aligner.refinement],
        ),
    }
    published.sklearn_kmeans(batches[0][:100], 2, random)  # imports
    totals = []

    def extrapolate(name: str) -> list[object]:
        calls, solvers = parts[name]
        times = [timed(solver)[0] for solver in solvers]
        totals.append(calls * np.mean(times))
        return [name, calls, ", ".join(f"{time:.3g}" for time in times), totals[-1]]

    print_table(["published part", "calls", "timed, s", "extrapolated, s"], map(extrapolate, parts))
    print_table(["ours, s", "published, extrapolated, s", "speed-up"], [[seconds, sum(totals), sum(totals) / seconds]])


if __name__ == "__main__":
    main()
