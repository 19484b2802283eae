"""The multistart aligner beside the paper's: accuracy, confidence, known pairs, and time and memory."""

import json
import multiprocessing
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import click
import numpy as np
import torch

from benchmarks.inputs import real_rows, world_rows
from benchmarks.multistart_cases import DEVELOPMENT, UNTOUCHED, Case, Cases
from benchmarks.timing import hardware, peak_gigabytes, print_table, timed
from controlarm.align import Alignment, MultistartProcrustes, WassersteinProcrustes, polar_factor, prepare
from controlarm.retrieval import rank_partners
from controlarm.retrieval.metrics import foscttm

ALIGNERS = {"paper": WassersteinProcrustes, "multistart": MultistartProcrustes}
FIRST_SEED = 100  # the defaults were tuned with seeds below 10
GOOD_BELOW, DOUBTFUL_BELOW = 0.1, 0.8  # a fit's FOSCTTM, and its confidence

folder_option = click.option(
    "--folder", required=True, type=Path, help="Keeps embeddings and scores, so a run resumes. Empty it after a change."
)


@click.group(help=__doc__)
def main() -> None:
    pass


def score(alignment: Alignment, x: np.ndarray, y: np.ndarray) -> float:
    ranks = rank_partners(alignment.transform(x), alignment.normalise_y(y), np.arange(len(x)))
    return float(foscttm(ranks.higher, ranks.tied, len(y)).mean())


def fitted(method: str, case: Case, seed: int, pairs: np.ndarray | None = None) -> dict:
    aligner = ALIGNERS[method](seed=seed).fit(case.x, case.y, pairs)
    return {"foscttm": score(aligner.alignment, case.test_x, case.test_y)} | aligner.record


def kept(folder: Path, name: str, measure: Callable[[], dict]) -> dict:
    if not (path := folder / "scores" / f"{name.replace(':', '-')}.json").exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(measure()))
    return json.loads(path.read_text())


def listed(fits: list[dict], key: str, digits: int) -> str:
    return ", ".join(f"{fit[key]:.{digits}f}" for fit in fits)


@main.command()
@folder_option
@click.option("--seeds", default=3, show_default=True)
@click.option("--paper-seeds", default=3, show_default=True)
@click.argument("names", nargs=-1, required=True)
def accuracy(folder: Path, seeds: int, paper_seeds: int, names: tuple[str, ...]) -> None:
    """FOSCTTM on `development`, `untouched` or single cases, and how well the confidence tells good fits from bad."""
    groups, cases, ours = {"development": DEVELOPMENT, "untouched": UNTOUCHED}, Cases(folder), []

    def row(name: str) -> list[object]:
        paper, own = (
            [
                kept(folder, f"{name}-{method}-{seed}", partial(fitted, method, cases.load(name, seed), seed))
                for seed in range(FIRST_SEED, FIRST_SEED + count)
            ]
            for method, count in zip(ALIGNERS, (paper_seeds, seeds), strict=True)
        )
        ours.extend(own)
        means = [float(np.mean([fit["foscttm"] for fit in fits])) if fits else None for fits in (paper, own)]
        spread = float(np.std([fit["foscttm"] for fit in own], ddof=1)) if seeds > 1 else None
        return [name, *means, spread, listed(own, "foscttm", 4), listed(own, "confidence", 2)]

    header = ["case", "paper", "multistart", "its SD", "by seed", "confidence"]
    print_table(header, (row(name) for given in names for name in groups.get(given, [given])))
    good, bad = (
        np.array([fit["confidence"] for fit in ours if (fit["foscttm"] < GOOD_BELOW) == kind]) for kind in (True, False)
    )
    area = float(np.sign(good[:, None] - bad).mean() + 1) / 2 if len(good) and len(bad) else None
    doubted = (f"{(each < DOUBTFUL_BELOW).sum()} of {len(each)}" for each in (good, bad))
    print_table(["good fits doubted", "bad fits doubted", "area under the ROC curve"], [[*doubted, area]])


@main.command()
@folder_option
@click.option("--seeds", default=3, show_default=True)
def pairs(folder: Path, seeds: int) -> None:
    """Flickr8k: disjoint sets of 1,500 a side, with known pairs added to both, and 1,000 test pairs."""

    def measure(method: str, count: int, seed: int) -> dict:
        x, y = Cases(folder).flickr(seed)
        case = Case(x[1000 - count : 2500], np.vstack([y[1000 - count : 1000], y[2500:4000]]), x[4000:], y[4000:])
        if method in ALIGNERS:
            return fitted(method, case, seed, np.arange(count).repeat(2).reshape(-1, 2))
        a, b = prepare(case.x), prepare(case.y)
        alone = Alignment(polar_factor(a.rows[:count].T @ b.rows[:count]).numpy(), a.mean, b.mean)
        return {"foscttm": score(alone, case.test_x, case.test_y)}

    def mean(method: str, count: int) -> float | None:
        if not count and method not in ALIGNERS:
            return None
        fits = (
            kept(folder, f"pairs-{count}-{method}-{seed}", partial(measure, method, count, seed))
            for seed in range(FIRST_SEED, FIRST_SEED + seeds)
        )
        return float(np.mean([fit["foscttm"] for fit in fits]))

    methods = ["Procrustes on the pairs alone", *ALIGNERS]
    print_table(["pairs", *methods], ([n, *(mean(method, n) for method in methods)] for n in (0, 10, 100, 1000)))


def timed_fit(method: str, folder: str, device: str) -> list[object]:
    x, y = (np.load(Path(folder, f"{side}.npy")) for side in "xy")
    WassersteinProcrustes(3, 1, 1024, 2, device=device).fit(x[:1100], y[:1100])  # compiles, and wakes the device
    seconds, _ = timed(lambda: ALIGNERS[method](device=device).fit(x, y))
    return [method, len(x), len(y), seconds, peak_gigabytes(), (x.nbytes + y.nbytes) / 1e9]


@main.command()
@click.option("--device", default="auto", show_default=True)
@click.option("--method", "methods", multiple=True, default=list(ALIGNERS), show_default=True)
@click.argument("sizes", nargs=-1, required=True)
def speed(device: str, methods: tuple[str, ...], sizes: tuple[str, ...]) -> None:
    """One fit in a process of its own. A size is `sample`, or a multiple of the published sizes (synthetic)."""
    print(hardware(), torch.cuda.get_device_name() if device != "cpu" and torch.cuda.is_available() else "")
    with tempfile.TemporaryDirectory() as folder, multiprocessing.get_context("spawn").Pool(1, None, (), 1) as pool:

        def rows(size: str) -> list[list[object]]:
            pool.apply(save_rows, (size, folder))
            return [pool.apply(timed_fit, (method, folder, device)) for method in methods]

        header = ["method", "images", "texts", "fit, s", "peak memory, GB", "of which the input"]
        print_table(header, (row for size in sizes for row in rows(size)))


def save_rows(size: str, folder: str) -> None:
    """Multiples repeat the rows, which changes no step's work."""
    sides = real_rows(sample_only=True) if size == "sample" else world_rows("lifelike", "train_x", "train_y")
    for name, rows in zip("xy", sides, strict=True):
        np.save(Path(folder, f"{name}.npy"), np.tile(rows, (1 if size == "sample" else int(size), 1)))


if __name__ == "__main__":
    main()
