"""Run fits, or find them in this site's store."""

import re
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from controlarm.fits.task import Task
from controlarm.jobs.job import Job, Outcome
from controlarm.jobs.runner import run_jobs
from controlarm.jobs.store import read_stored
from controlarm.masks.selection import RowNumbers
from controlarm.provenance.code import code_hash
from controlarm.provenance.hashes import sha256_array, sha256_json
from controlarm.provenance.manifest import environment, git_state
from controlarm.provenance.site import project_root, site_folder

FIT_FUNCTION = "controlarm.fits.job:run_fit"
FIT_MODULE = FIT_FUNCTION.partition(":")[0]
FIT_FILES = ("map.npz", "rows.npz", "ranks.npz", "fit.json")


def fit_store(root: Path) -> Path:
    return site_folder(root) / "fits"


def outcome_id(
    arrays: Sequence[str], aligner: Mapping[str, Any], x_rows: RowNumbers, y_rows: RowNumbers, seed: int
) -> str:
    """What makes two fits the same result, whatever study, code, solvers or device ran them.

    `arrays` are the hashes of the four sets of embeddings, in the order of the roles.
    """
    batch_size = min(aligner["batch_size"], max(len(x_rows), len(y_rows)))
    settings = [aligner["clusters"], aligner["restarts"], batch_size, aligner["iterations"]]
    return sha256_json([list(arrays), settings, sha256_array(x_rows), sha256_array(y_rows), seed])


def run_tasks(
    tasks: Mapping[str, Task], arrays: Mapping[str, Path], hashes: Mapping[str, str], tags: Mapping[str, Any]
) -> dict[str, Outcome]:
    """The outcome of each task, by name. Tasks with the same inputs, as arms that removed nothing have, run once.

    `hashes` key the stored fits, so the caller must have held each against its file in `arrays`.
    """
    root = project_root()
    code = code_hash(root, FIT_MODULE)
    keys = {}
    jobs: dict[str, Job] = {}
    for name, task in tasks.items():
        used = [hashes[array] for array in (task.x, task.y, task.validation_x, task.validation_y)]
        rows: Sequence[Any] = task.x_rows, task.y_rows, task.queries, task.clean_gallery
        key = sha256_json(
            [code, used, [*map(sha256_array, rows)], task.outcome, task.aligner, task.seed, task.self_check]
        )
        keys[name] = key
        jobs.setdefault(key, Job(name, key, f"seed {task.seed}", task))
    tags = {**tags, "code_sha256": code, "git": git_state(root), "environment": environment()}
    outcomes = run_jobs(FIT_FUNCTION, list(jobs.values()), arrays, fit_store(root), tags=tags)
    by_key = dict(zip(jobs, outcomes, strict=True))
    return {name: _without_folders(by_key[key]) for name, key in keys.items()}


def copy_fit(outcome: Outcome, folder: Path) -> dict[str, str]:
    """Copy a fit out of the store, and return the SHA-256 of each file. A failed fit has none."""
    if not outcome.folder:
        return {}
    folder.mkdir(parents=True, exist_ok=True)
    for name in FIT_FILES:
        shutil.copyfile(outcome.folder / name, folder / name)
    hashes = read_stored(outcome.folder).files
    return {name: hashes[name] for name in FIT_FILES}


def failures_of(outcomes: Mapping[str, Outcome]) -> list[dict[str, Any]]:
    return [{"name": name, "error": each.error, "log": each.log} for name, each in outcomes.items() if each.error]


def _without_folders(outcome: Outcome) -> Outcome:
    """Errors and logs go into git, so of each absolute path they keep only the last two parts."""

    def shorten(text: str) -> str:
        text = re.sub(r"""(?<=["'])/[^"'\n]*/(?=[^/"'\n]+/[^/"'\n]+["'])""", "", text)
        return re.sub(r"(?<![\w.:/])/(?:[^\s/]+/)+(?=[^\s/]+/[^\s/]+)", "", text)

    return replace(outcome, error=outcome.error and shorten(outcome.error), log=shorten(outcome.log))
