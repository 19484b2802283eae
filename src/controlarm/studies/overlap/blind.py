"""Measure how fits vary, from random controls alone, without learning anything about an effect.

The controls are drawn from all the texts, and keep as many rows as D, the smallest arm: larger ones fit more steadily,
and would hide its bad fits. Only that count depends on what leaks. The fits have seeds and a store of their own, so
they never count as an effect that was seen.
"""

from dataclasses import dataclass
from itertools import count, islice
from pathlib import Path

import numpy as np

from controlarm.errors import UserError
from controlarm.fits.method import load_methods
from controlarm.fits.run import run_apart
from controlarm.fits.seen import CONTROLS, Data, note_run
from controlarm.fits.stored import OWN_ARRAYS
from controlarm.fits.task import Task
from controlarm.masks.arms import ARMS
from controlarm.masks.derive import Population
from controlarm.masks.select import select
from controlarm.provenance.formats import read_json, read_npz
from controlarm.provenance.site import site_folder
from controlarm.retrieval.metrics import foscttm
from controlarm.sources.identity import read_identity
from controlarm.sources.settings import load_source
from controlarm.stats.arrays import Doubles
from controlarm.studies.overlap.params import load_params
from controlarm.studies.overlap.profile import Profile

SEEDS, MASKS = 6, 5
FIRST_SEED = 900_000


@dataclass(frozen=True)
class BlindFits:
    """The primary method's clean-query FOSCTTM, by [seed, mask]."""

    scores: Doubles
    seconds_a_fit: float


def fit_blind(profile: Profile) -> BlindFits:
    """In the current study's folder. Fits that an earlier call finished are reused."""
    population = Population(read_identity(Path("data/identity.parquet")))
    selection = select(population.identity, [population.derive(ARMS["O"].variant)], profile.caps)
    method, queries = load_methods(profile, Path.cwd())[0], selection.queries
    fewest = population.rows["D"]["row"].to_list()
    if len(fewest) == len(population.rows["O"]) or not len(queries["clean"]):
        raise UserError(
            "the study removes no rows or has no clean queries, so there is nothing to measure; use --assume"
        )
    own_seeds = (seed for seed in count(FIRST_SEED) if seed not in {*profile.fit_seeds, *profile.selection_seeds})
    masks = [population.control(ARMS["Rv"], fewest, seed) for seed in islice(own_seeds, MASKS)]
    tasks = {}
    for seed in islice(own_seeds, SEEDS):
        for mask in masks:
            name = f"blind-{mask.selection_seed}/seed-{seed}"
            rows = selection.rows["train_x"], np.asarray(mask.train_y_indices, np.int32)
            evaluation = queries["clean"], queries["clean_gallery"]
            tasks[name] = Task(method, seed, OWN_ARRAYS, *rows, *evaluation, pairs=selection.rows.get("pairs"))
            tasks[name].traits(name)

    note_run(Data.of(Path(), load_source(load_params().source), selection), CONTROLS, "`controlarm precision`", [])
    scores, seconds = [], []
    for name, outcome in run_apart(tasks, site_folder(Path()) / "blind_fits").items():
        if not outcome.folder:
            raise UserError(f"the fit {name} failed ({str(outcome.error).strip().splitlines()[-1]}); mend that first")
        ranks = read_npz(outcome.folder / "ranks.npz")
        scores.append(foscttm(ranks["higher"], ranks["tied"], len(queries["gallery"])).mean())
        seconds.append(sum(read_json(outcome.folder / "seconds.json").values()))
    return BlindFits(np.reshape(scores, (SEEDS, MASKS)), float(np.mean(seconds)))
