"""The default test's error rates in simulated studies, and the speed of the clustered bootstrap."""

import time
from collections.abc import Callable
from itertools import product

import click
import numpy as np
from scipy import stats

from controlarm.provenance.streams import stream
from controlarm.stats import paired_effect
from controlarm.stats.bootstrap import clustered_bootstrap
from controlarm.stats.precision import Assumption, simulate_scores

SEEDS, MASKS, MARGIN = 20, 3, 0.02
SHAPE = SEEDS, MASKS + 1
# Each gives the chance of a bad fit by [seed, arm], and the effect that those chances amount to.
PATTERNS: dict[str, tuple[Callable[[np.random.Generator], np.ndarray], float]] = {
    "10% of seeds are bad in every arm": (lambda random: random.random((SEEDS, 1)) < 0.1, 0),
    "20% of seeds are bad in half the arms": (lambda random: (random.random((SEEDS, 1)) < 0.2) / 2, 0),
    "masks' own bad-fit rates, 20% with SD 16 points": (lambda random: np.r_[0.2, random.beta(1, 4, MASKS)], 0),
    "bad fits: 20% targeted, 5% control": (lambda random: np.array([0.2, 0.05, 0.05, 0.05]), 0.15 * 0.095),
    "bad fits: 20% targeted, none in controls": (lambda random: np.array([0.2, 0, 0, 0]), 0.2 * 0.095),
}


@click.group()
def main() -> None:
    pass


@main.command()
@click.option("--runs", default=4000, show_default=True)
@click.option("--seed", default=1, show_default=True)
def level(runs: int, seed: int) -> None:
    """Print Markdown rows: how often the interval misses the truth, lies wholly below it, and detects 0.02."""
    random = stream(seed, "level")
    for rate, mask_sd in product((0, 0.05, 0.1, 0.2), (0, 0.003, 0.01)):
        assumption = Assumption(bad_fit_rate=rate, mask_sd=mask_sd)
        _print_row(f"{rate:.0%} | {mask_sd}", [simulate_scores(random, SEEDS, MASKS, assumption) for _ in range(runs)])
    assumption = Assumption(bad_fit_rate=0, mask_sd=0)
    for name, (chance, effect) in PATTERNS.items():
        studies = np.array([simulate_scores(random, SEEDS, MASKS, assumption) for _ in range(runs)])
        for scores in studies:
            scores += (random.random(SHAPE) < chance(random)) * random.uniform(0.04, 0.15, SHAPE)
        studies[:, :, 0] -= effect
        _print_row(name, list(studies))


@main.command()
def bootstrap() -> None:
    """Time 10,000 replicates over 100,000 items and 20 columns, against resampling the items of each replicate."""
    random = stream(0, "bootstrap timing")
    values = random.normal(size=(100_000, 20))
    for count in 10_000, 100_000:
        clusters = np.arange(len(values)) % count
        started = time.perf_counter()
        clustered_bootstrap(values, clusters)
        ours = time.perf_counter() - started
        members = np.argsort(clusters).reshape(count, -1)
        started = time.perf_counter()
        for _ in range(100):
            values[members[random.integers(count, size=count)].ravel()].mean(axis=0)
        loop = (time.perf_counter() - started) * 100
        print(f"{count:,} clusters: {ours:.1f} s; the loop, extrapolated from 100: {loop:.0f} s ({loop / ours:.0f}x)")


def _print_row(name: str, studies: list[np.ndarray]) -> None:
    effects = [paired_effect(scores[:, 0], scores[:, 1:]) for scores in studies]
    low, high = np.array([(effect.low, effect.high) for effect in effects]).T
    plain = stats.ttest_1samp([scores[:, 0] - scores[:, 1:].mean(axis=1) for scores in studies], 0, axis=1).pvalue
    rates = plain <= 0.05, (low > 0) | (high < 0), high < 0, low > -MARGIN
    print(f"| {name} | {' | '.join(f'{rate.mean():.1%}' for rate in rates)} |", flush=True)


if __name__ == "__main__":
    main()
