"""Ranking 40,504 queries in a gallery of 40,504, against the bare float32 product, for good and useless maps.

The real rows are Flickr8k's, mapped by a paired Procrustes fit. Only 5,000 exist, so each is used eight or nine times
with a little noise.
"""

import click
import numpy as np
import torch

from benchmarks.inputs import bare_product_seconds, real_rows
from benchmarks.timing import hardware, print_table, timed
from controlarm.align import polar_factor, prepare
from controlarm.retrieval import rank_partners
from controlarm.retrieval.metrics import foscttm


@click.command(help=__doc__)
@click.option("--items", default=40_504, show_default=True)
def main(items: int) -> None:
    random = torch.Generator().manual_seed(0)
    x, y = (prepare(rows[-5000:]).rows for rows in real_rows())
    weights = polar_factor(x[:300].T @ y[:300])  # few pairs, for about the FOSCTTM of a good unpaired fit
    queries, gallery = (
        prepare(rows[torch.arange(items) % 5000] + 0.01 * torch.randn(items, 768, generator=random)).rows
        for rows in (x @ weights, y)
    )
    true = np.arange(items)
    cases = {
        "aligned": (gallery, true),
        "at chance": (gallery, np.random.default_rng(0).permutation(items)),
        "half the gallery identical": (gallery[np.where(true % 2, 0, true)], true),
    }
    rank_partners(queries[:2000], gallery[:2000], true[:2000])  # compiles
    rank_partners(queries[:9], gallery[:9], true[:9])
    bare = bare_product_seconds(queries, gallery)

    def measure(name: str) -> list[object]:
        seconds, ranks = timed(lambda: rank_partners(queries, *cases[name]))
        return [name, foscttm(ranks.higher, ranks.tied, items).mean(), seconds, bare, seconds / bare]

    print(hardware())
    print_table(["case", "FOSCTTM", "ranking, s", "bare product, s", "ratio"], map(measure, cases))


if __name__ == "__main__":
    main()
