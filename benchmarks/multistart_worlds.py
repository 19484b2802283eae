"""What each aligner finds on the three demo worlds whose answer is known (synthetic). Each seed has its own mask."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import click
import numpy as np
import torch

from benchmarks.timing import print_table
from controlarm.align import MultistartProcrustes, WassersteinProcrustes
from controlarm.embeddings.reduction import reduce_items
from controlarm.masks.arms import ARMS, mask_name
from controlarm.masks.derive import Population
from controlarm.retrieval import rank_partners
from controlarm.retrieval.metrics import foscttm
from controlarm.sources.identity import rows_of, shares_source
from controlarm.sources.metadata import gather_metadata, identity_of
from controlarm.sources.roles import ROLES
from controlarm.sources.settings import load_source
from controlarm.sources.world import draw_embeddings

ALIGNERS = {"paper": partial(WassersteinProcrustes, 10, 10, iterations=30), "multistart": MultistartProcrustes}
# The targeted arm, its control, and whether the exposed or the clean queries are scored.
CONTRASTS = {
    "demo-planted-pairs": ("D", "Rp", False),
    "demo-planted-validation": ("C", "Rv", True),
    "demo-harmless": ("D", "Rp", False),
}


def rows_for(name: str, seeds: int) -> Iterator[list[object]]:
    source, (targeted, control, exposed) = load_source(name), CONTRASTS[name]
    with tempfile.TemporaryDirectory() as folder:
        gather_metadata(source, Path(folder))
        identity = identity_of(source, Path(folder))
    x, y, test_x, test_y = (reduce_items(torch.from_numpy(draw_embeddings(source.world, role)), role) for role in ROLES)
    queries = np.flatnonzero(shares_source(rows_of(identity, "validation"), rows_of(identity, "train_y")) == exposed)

    def score(method: str, arm: str, seed: int) -> float:
        mask = Population(identity).derive(mask_name(ARMS[arm], seed if ARMS[arm].matches else None))
        alignment = ALIGNERS[method](seed=seed).fit(x, y[list(mask.train_y_indices)]).alignment
        ranks = rank_partners(alignment.transform(test_x[queries]), alignment.normalise_y(test_y), queries)
        return float(foscttm(ranks.higher, ranks.tied, len(test_y)).mean())

    for method in ALIGNERS:
        scores = (", ".join(f"{score(method, arm, seed):.4f}" for seed in range(seeds)) for arm in (targeted, control))
        yield [name, f"{targeted}, {control}", "exposed" if exposed else "clean", method, *scores]


@click.command(help=__doc__)
@click.option("--seeds", default=3, show_default=True)
def main(seeds: int) -> None:
    header = ["world", "arms", "queries", "aligner", "without the overlap", "without as much at random"]
    print_table(header, (row for name in CONTRASTS for row in rows_for(name, seeds)))


if __name__ == "__main__":
    main()
