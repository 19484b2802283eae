"""Clean-query FOSCTTM of fits at the paper's settings on the COCO sample, with all its paragraphs (arm O)."""

import click
import numpy as np

from benchmarks.inputs import real_rows
from benchmarks.timing import hardware, print_table, real_data, timed
from controlarm.align import WassersteinProcrustes
from controlarm.retrieval import rank_partners
from controlarm.retrieval.metrics import foscttm
from controlarm.sources.coco import identity_from_archives
from controlarm.sources.identity import rows_of, shares_source


@click.command(help=__doc__)
@click.option("--seeds", default=10, show_default=True)
@click.option("--solvers", type=click.Choice(["fast", "published"]), default="fast", show_default=True)
def main(seeds: int, solvers: str) -> None:
    identity = identity_from_archives(real_data() / "coco-sample")
    images, texts, validation = (rows_of(identity, split) for split in ("train_x", "train_y", "validation"))
    clean = np.flatnonzero(~shares_source(validation, texts).to_numpy())
    (x, test_x), (y, test_y) = (
        (rows[: len(train)], rows[len(train) :][: len(validation)])
        for rows, train in zip(real_rows(), (images, texts), strict=True)
    )
    scores = []

    def fit(seed: int) -> list[object]:
        seconds, aligner = timed(lambda: WassersteinProcrustes(seed=seed, solvers=solvers).fit(x, y))
        ranks = rank_partners(aligner.transform(test_x[clean]), aligner.alignment.normalise_y(test_y), clean)
        scores.append(foscttm(ranks.higher, ranks.tied, len(test_y)).mean())
        return [seed, scores[-1], aligner.record["refinement_steps"], seconds]

    print(f"{hardware()}; {len(x):,} images, {len(y):,} paragraphs, {len(clean):,} clean queries of {len(test_y):,}")
    print_table(["seed", "FOSCTTM", "refinement steps", "seconds"], map(fit, range(seeds)))
    print(f"median {np.median(scores):.4f}")


if __name__ == "__main__":
    main()
