"""`audit` on real duplicates: the pairs of the CIFAR-10 sample that Barz and Denzler (2020) judged by hand.

The test images are halved at random. The default threshold is the lowest, in steps of 0.01, that flags at most 1% of
the first half's unlisted images. The second half had no part in it.
"""

from collections.abc import Iterator

import click
import numpy as np
import polars as pl

from benchmarks.timing import print_table, real_data
from controlarm import audit
from controlarm.leaks.defaults import ALIGNED
from controlarm.provenance.streams import stream

LOOSEST = 0.8


def judgements(names: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """For each test image, whether it is listed as a near-duplicate, and whether it is not listed at all."""
    listed = pl.read_csv(real_data() / "cifar-sample/duplicates.csv")
    return np.isin(names, listed.filter(judgement="near")["test"].to_list()), ~np.isin(names, listed["test"].to_list())


def share(flagged: np.ndarray) -> str:
    return f"{flagged.mean():.1%} ({flagged.sum():,} of {len(flagged):,})"


@click.command(help=__doc__)
def main() -> None:
    folder = real_data() / "cifar-sample"
    result = audit(folder / "train.zip", folder / "test.zip", aligned=LOOSEST)
    best, (near, unlisted) = np.zeros(len(result.test)), judgements(result.test_names)
    np.maximum.at(best, result.matches["test_row"].to_numpy(), result.matches["score"].to_numpy())
    first = np.isin(np.arange(len(best)), np.array_split(stream(0, "halves").permutation(len(best)), 2)[0])
    chosen = next(least / 100 for least in range(80, 100) if (best[first & unlisted] >= least / 100).mean() <= 0.01)
    print(f"The first half chooses {chosen}, and the default is {ALIGNED}.\n")

    def rows() -> Iterator[list[object]]:
        for least in 0.96, 0.95, chosen, 0.9, 0.85:
            yield [least, *(share(best[half & kind] >= least) for half in (first, ~first) for kind in (near, unlisted))]

    print_table(["aligned", "first: recall", "unlisted flagged", "second: recall", "unlisted flagged"], rows())


if __name__ == "__main__":
    main()
