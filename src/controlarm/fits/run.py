"""Run fits, or find them in this site's store, and fill a folder that fits/stored.py reads."""

import functools
import re
import shutil
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from controlarm.errors import UserError
from controlarm.fits.stored import FORMAT_VERSION, read_index, selection_sha256
from controlarm.fits.task import Task
from controlarm.jobs.job import Job, Outcome
from controlarm.jobs.runner import run_jobs
from controlarm.provenance.atomic import write_text
from controlarm.provenance.code import code_hash
from controlarm.provenance.formats import write_json
from controlarm.provenance.hashes import sha256_file
from controlarm.provenance.manifest import environment, git_state
from controlarm.provenance.site import SITE_FOLDER, project_root, site_folder
from controlarm.registry.attempts import failed_attempt
from controlarm.registry.carried import carried_fits

FIT_FUNCTION = "controlarm.fits.job:run_fit"
FIT_MODULE = FIT_FUNCTION.partition(":")[0]
NOT_COPIED = "seconds.json"  # no stage may depend on a clock


@dataclass(frozen=True)
class Ran:
    """The `entries` of the index by name, the `outcomes` behind them, and the `failures` with their logs."""

    entries: dict[str, dict[str, Any]]
    outcomes: dict[str, Outcome]
    failures: list[dict[str, Any]]


def fit_store(root: Path) -> Path:
    return site_folder(root) / "fits"


def keys_of(tasks: Mapping[str, Task]) -> tuple[dict[str, str], str]:
    """By name, and the hash of the code that went into them."""
    code, digest = code_hash(project_root(), FIT_MODULE), functools.cache(sha256_file)
    return {name: task.key([*map(digest, task.arrays.values())], code) for name, task in tasks.items()}, code


def require_scheduled(tasks: Mapping[str, Task], folder: Path) -> None:
    """Refuse to analyse fits unless they are these very ones: method, code, settings, rows, embeddings and seeds."""
    keys, stored = keys_of(tasks)[0], {name: fit.key for name, fit in read_index(folder).fits.items()}
    if wrong := [name for name in keys | stored if keys.get(name) != stored.get(name)]:
        raise UserError(
            f"{len(wrong)} of the fits in {folder}, the first being {wrong[0]}, are not those that the present "
            "settings, data and code call for; run `dvc repro`"
        )


def run_fits(
    tasks: Mapping[str, Task],
    folder: Path,
    tags: Mapping[str, Any],
    attempt: int = 0,
    check: Callable[[dict[str, Outcome]], list[dict[str, Any]]] = lambda _: [],
    raw_items: bool = False,
) -> Ran:
    """Fill `folder`. Names are paths within it. Equal tasks, as of arms that removed nothing, run once.

    `tags` stay with the stored fits: at least `source`. `check` makes a pilot's checks. Where methods are given
    `raw_items`, an error may quote one, so its words stay at this site.
    """
    keys, code = keys_of(tasks)
    outcomes = carried_fits(folder, tasks.keys()) or _run(tasks, keys, code, tags, fit_store(project_root()))
    if raw_items:
        outcomes = {name: _withheld(each) if each.error else each for name, each in outcomes.items()}
    entries = {
        name: _entry(name, task, keys[name], outcomes[name], folder)
        for name, task in tasks.items()
        if not task.self_check
    }
    checks, failed = check(outcomes), [name for name in entries if outcomes[name].error]
    failures = [{"name": name, "error": outcomes[name].error, "log": outcomes[name].log} for name in failed]
    failures += [{"name": each["name"], "error": each["detail"], "log": ""} for each in checks if not each["passed"]]
    header = {"format_version": FORMAT_VERSION, **failed_attempt(failures, attempt), "source": tags["source"]}
    index = {"selection_sha256": selection_sha256(folder), "checks": checks, "fits": [*entries.values()]}
    write_json(folder / "index.json", header | index)
    return Ran(entries, outcomes, failures)


def run_apart(tasks: Mapping[str, Task], store: Path) -> dict[str, Outcome]:
    """Run fits that are no part of a study's results, and keep them in a `store` that no study reads."""
    return _run(tasks, *keys_of(tasks), {}, store)


def _run(
    tasks: Mapping[str, Task], keys: Mapping[str, str], code: str, tags: Mapping[str, Any], store: Path
) -> dict[str, Outcome]:
    root = project_root()
    jobs: dict[str, Job] = {}
    # A worker keeps what it made of its latest x, so the fits that share one run in a row.
    for name, task in sorted(tasks.items(), key=lambda item: _bank(item[1])):
        jobs.setdefault(keys[name], Job(name, keys[name], f"seed {task.seed}", task))
    arrays = {path.as_posix(): path for task in tasks.values() for path in task.arrays.values()}
    own_code = {
        path: root / path for task in tasks.values() for path in task.method.code if not path.startswith("src/")
    }
    tags = {**tags, "code_sha256": code, "git": git_state(root), "environment": environment()}
    outcomes = run_jobs(FIT_FUNCTION, [*jobs.values()], arrays, store, tags=tags, code=own_code)
    by_key = dict(zip(jobs, outcomes, strict=True))
    return {name: _without_folders(by_key[key]) for name, key in keys.items()}


def _bank(task: Task) -> tuple[int, Path, bytes]:
    return task.seed, task.arrays["train_x"], task.x_rows.tobytes()


def _entry(name: str, task: Task, key: str, outcome: Outcome, folder: Path) -> dict[str, Any]:
    files = {}
    for file in sorted(outcome.folder.glob("[!.]*.*")) if outcome.folder else ():
        if file.name != NOT_COPIED:
            (folder / name).mkdir(parents=True, exist_ok=True)
            files[file.name] = sha256_file(Path(shutil.copyfile(file, folder / name / file.name)))
    return {
        "name": name,
        "method": task.method.name,
        "settings": task.method.settings,
        "fit_seed": task.seed,
        "arrays": {role: path.as_posix() for role, path in task.arrays.items()},
        "labels": dict(task.labels),
        "key": key,
        "platform": outcome.platform,
        "error": outcome.error,
        "files": files,
    }


def _withheld(failed: Outcome) -> Outcome:
    log = f"failures/{failed.key[:12]}.log"
    write_text(site_folder(project_root()) / log, f"{failed.error}\n\n{failed.log}")
    print(f"{failed.name}: {failed.error}", file=sys.stderr)
    return replace(failed, error=f"the reason is in {SITE_FOLDER}/{log}, at the site that ran it", log="")


def _without_folders(outcome: Outcome) -> Outcome:
    """Errors and logs go into git, so of each absolute path they keep only the last two parts."""

    def shorten(text: str) -> str:
        text = re.sub(r"""(?<=["'])/[^"'\n]*/(?=[^/"'\n]+/[^/"'\n]+["'])""", "", text)
        return re.sub(r"(?<![\w.:/])/(?:[^\s/]+/)+(?=[^\s/]+/[^\s/]+)", "", text)

    return replace(outcome, error=outcome.error and shorten(outcome.error), log=shorten(outcome.log))
