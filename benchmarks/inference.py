"""Error rates and power of the verdicts in simulated studies, and the speed of the clustered bootstrap."""

import time

import click
import numpy as np

from controlarm.provenance.streams import stream
from controlarm.stats import verdicts
from controlarm.stats.bad_fits import unseen_rate
from controlarm.stats.bootstrap import clustered_bootstrap
from controlarm.stats.precision import Assumption, Design, simulate_scores
from controlarm.stats.verdicts import Arms, Scale, judge_alone

MARGIN, CHANCE = 0.02, 0.5
SCALE = Scale(MARGIN, CHANCE, near_chance=0.1)
DESIGNS = Design(1, 39), Design(5, 10), Design(20, 3), Design(36, 1, True), Design(60, 6), Design(120, 3)
BAD_FIT_ADDS = 0.04, 0.15
MODELS = {
    "stable": Assumption(fit_sd=0.001, bad_fit_rate=0, mask_sd=0.003),
    "5% bad fits": Assumption(bad_fit_rate=0.05),
    "20% bad fits": Assumption(bad_fit_rate=0.2),
}


def shifted(random, targeted):
    return targeted + MARGIN


def rare_failures(random, targeted):
    return np.where(random.random(targeted.shape) < 0.05, CHANCE, targeted)


def more_bad_fits(random, targeted):
    extra = random.random(targeted.shape) < MARGIN / np.mean(BAD_FIT_ADDS)
    return targeted + extra * random.uniform(*BAD_FIT_ADDS, targeted.shape)


HARMS = shifted, rare_failures, more_bad_fits  # each costs the margin or a little more on average


@click.group()
def main() -> None:
    pass


@main.command()
@click.option("--runs", default=2000, show_default=True)
@click.option("--seed", default=1, show_default=True, help="The tests were designed with 0.")
def level(runs: int, seed: int) -> None:
    """Print Markdown rows: placebos flagged by `p_value` and by the verdict; intervals below the margin despite rare
    failures; false margin claims under each harm; and power, alone and after Holm."""
    for name, model in MODELS.items():
        for design in DESIGNS:
            random = stream(seed, "level", name, str(design))
            placebos = _judged(simulate_scores(random, design, model, runs, placebo=True), design)
            harmed = {harm: _harmed(random, model, design, runs, harm) for harm in HARMS}
            p_worse = np.array([v.effect.p_placebo if v.effect.estimate > 0 else 1 for v in harmed[shifted][1]])
            rates = [
                np.mean([verdict.effect.p_value <= 0.05 for verdict in placebos]),
                np.mean([verdict.direction != verdicts.NOT_DETECTED for verdict in placebos]),
                np.mean([verdict.effect.high < MARGIN for verdict in harmed[rare_failures][1]]),
                *(wrong for wrong, _ in harmed.values()),
                np.mean(p_worse <= 0.05),
                np.mean(p_worse <= 0.025),
            ]
            print(f"| {name} | {design} | {' | '.join(f'{rate:.1%}' for rate in rates)} |", flush=True)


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


def _judged(studies: np.ndarray, design: Design) -> list[verdicts.Verdict]:
    return [judge_alone(Arms(scores[:, 0], scores[:, 1:], design.fresh_masks), SCALE) for scores in studies]


def _harmed(random, model: Assumption, design: Design, runs: int, harm) -> tuple[float, list[verdicts.Verdict]]:
    """How often what the margin verdict claims is false, and the verdicts."""
    population = simulate_scores(random, Design(1_000_000, 0), model, 1).ravel()
    losses = np.sort(harm(random, population)) - population.mean()
    # The claim for typical fits leaves out the worst ones, up to the rate that the verdict's sentence states.
    typical = losses[: round(len(losses) * (1 - unseen_rate(design.seeds)))].mean()
    mean = MARGIN if harm is not rare_failures else losses.mean()
    studies = simulate_scores(random, design, model, runs)
    studies[..., 0] = harm(random, studies[..., 0])
    if design.seeds == 1:  # the sentence then speaks of that seed alone
        mean = typical = studies[:, 0, 0] - population.mean()
    judged = _judged(studies, design)
    claim = np.array([verdict.margin for verdict in judged])
    false = (
        (claim == verdicts.RULED_OUT) & (mean >= MARGIN)
        | (claim == verdicts.RULED_OUT_FOR_TYPICAL_FITS) & (typical >= MARGIN)
        | (claim == verdicts.EXCEEDED) & (mean <= MARGIN)
    )
    return false.mean(), judged


if __name__ == "__main__":
    main()
