"""The confirmatory schedule, with evaluation, on a synthetic world at the published sizes.

The fits run through the job runner, so CONTROLARM_DEVICE, CONTROLARM_WORKERS and CONTROLARM_THREADS apply.
"""

import json
import tempfile
from pathlib import Path

import click
import numpy as np

from benchmarks.inputs import PUBLISHED_SIZES, WORLDS, world_rows
from benchmarks.timing import hardware, print_table, timed
from controlarm.fits.method import load_method
from controlarm.fits.task import Task
from controlarm.jobs.job import Job
from controlarm.jobs.runner import run_jobs
from controlarm.provenance.hashes import sha256_json
from controlarm.provenance.streams import stream
from controlarm.retrieval.metrics import foscttm

ARM_ROWS = (19_561, *[16_224] * 4, *[9_963] * 4)  # O; C and three Rv; D and three Rp
STUDY_SEEDS = 20
ARRAYS = {role: Path(role) for role in ("train_x", "train_y", "validation_x", "validation_y")}


def make_job(seed: int, arm: int) -> Job:
    world = PUBLISHED_SIZES
    y_rows = np.sort(stream(arm, "benchmark arm").choice(world.texts, ARM_ROWS[arm], replace=False))
    name, queries = f"seed {seed}, arm {arm}", np.arange(world.validation)
    task = Task(
        load_method("paper", {}, Path.cwd()), seed, ARRAYS, np.arange(world.images), y_rows, queries, queries[:37_169]
    )
    return Job(name, sha256_json(name), f"seed {seed}", task)


@click.command(help=__doc__)
@click.option("--world", type=click.Choice(WORLDS[1:]), default="lifelike", show_default=True)
@click.option("--seeds", default=2, show_default=True, help="Seeds to run, of the study's 20.")
@click.option("--arm", "arms", multiple=True, type=click.IntRange(0, 8), help="Only these of a seed's nine fits.")
def main(world: str, seeds: int, arms: tuple[int, ...]) -> None:
    jobs = [make_job(seed, arm) for seed in range(100, 100 + seeds) for arm in arms or range(len(ARM_ROWS))]
    with tempfile.TemporaryDirectory() as folder:
        arrays = {role: Path(folder, f"{role}.npy") for role in ARRAYS}
        for path, rows in zip(arrays.values(), world_rows(world, *arrays), strict=True):
            np.save(path, rows)
        seconds, outcomes = timed(lambda: run_jobs("controlarm.fits.job:run_fit", jobs, arrays, Path(folder, "fits")))
        fits = []
        for job, outcome in zip(jobs, outcomes, strict=True):
            if outcome.error:
                raise click.ClickException(outcome.log)
            times, ranks = (
                json.loads((outcome.folder / "seconds.json").read_text()),
                np.load(outcome.folder / "ranks.npz"),
            )
            score = foscttm(ranks["higher"], ranks["tied"], PUBLISHED_SIZES.validation).mean()
            fits.append([len(job.arguments.y_rows), times["fit"], times["evaluate"], score])
    print(f"The {world} world; {hardware()}; {outcomes[0].platform['device']}")
    fits = np.array(fits)
    print_table(
        ["text rows", "fits", "mean fit, s", "mean evaluation, s", "mean FOSCTTM"],
        ([int(n), sum(fits[:, 0] == n), *fits[fits[:, 0] == n, 1:].mean(axis=0)] for n in np.unique(fits[:, 0])),
    )
    scaled = seconds / len(jobs) * STUDY_SEEDS * len(ARM_ROWS) / 60
    print_table(["fits", "wall time, s", "scaled to 180 fits, min"], [[len(jobs), seconds, scaled]])


if __name__ == "__main__":
    main()
