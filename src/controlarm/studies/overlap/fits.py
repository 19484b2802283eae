"""Run a schedule, and write the fits and records that studies/overlap/results.py reads."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from controlarm.fits.run import copy_fit, failures_of, run_tasks
from controlarm.jobs.job import Outcome
from controlarm.jobs.store import read_stored
from controlarm.masks.selection import check_files
from controlarm.provenance.formats import read_json, write_json
from controlarm.provenance.hashes import sha256_file
from controlarm.registry.attempts import failed_attempt
from controlarm.sources.reduced import ROWS
from controlarm.sources.settings import Source
from controlarm.studies.overlap.checks import self_checks
from controlarm.studies.overlap.results import FORMAT_VERSION
from controlarm.studies.overlap.schedule import Schedule, ScheduledFit

SELF_CHECK = "self-check"


def run_schedule(
    schedule: Schedule, data: Path, source: Source, profile: str, attempt: int
) -> tuple[list[str], list[dict[str, Any]]]:
    """Fill data/fits and data/records. Returns the outcomes now visible, and the failures with their logs."""
    tasks = {fit.name: fit.task for fit in schedule.fits}
    first = schedule.fits[0]
    if schedule.profile.purpose == "pilot":
        tasks[SELF_CHECK] = replace(first.task, self_check=True)
    arrays: dict[str, Path] = {role: data / "embeddings" / role / ROWS for role in schedule.caches}
    hashes: dict[str, str] = {role: cache["rows_sha256"] for role, cache in schedule.caches.items()}
    for role, path in arrays.items():
        check_files(path.parent, {ROWS: hashes[role]}, "embeddings")
    tags = {"source": source.name, "profile": profile, "data": source.model_dump(mode="json", exclude_defaults=True)}
    outcomes = run_tasks(tasks, arrays, hashes, tags)

    checks = self_checks(first.task, outcomes[first.name], outcomes[SELF_CHECK]) if SELF_CHECK in tasks else []
    failures = failures_of({fit.name: outcomes[fit.name] for fit in schedule.fits})
    failures += [
        {"name": check["name"], "error": check["detail"], "log": ""} for check in checks if not check["passed"]
    ]
    (data / "records").mkdir(exist_ok=True)
    pinned = {file.path: file.sha256 for file in source.metadata.values()}
    sources = pinned or {path.name: sha256_file(path) for path in sorted((data / "raw").iterdir())}
    index = {
        "format_version": FORMAT_VERSION,
        **failed_attempt(failures, attempt),
        "selection_sha256": sha256_file(data / "selection/selection.json"),
        "checks": checks,
        "fits": [_write_fit(schedule, fit, outcomes[fit.name], sources, data) for fit in schedule.fits],
    }
    write_json(data / "fits/index.json", index)
    finished = {outcome for fit in schedule.fits if outcomes[fit.name].folder for outcome in fit.outcomes}
    return sorted(finished), failures


def _write_fit(
    schedule: Schedule, fit: ScheduledFit, outcome: Outcome, sources: dict[str, str], data: Path
) -> dict[str, Any]:
    entry = {
        "name": fit.name,
        "mask": fit.mask.name,
        "arm": fit.mask.arm.name,
        "diagnostic_only": fit.mask.arm.diagnostic_only,
        "selection_seed": fit.mask.selection_seed,
        "fit_seed": fit.task.seed,
        "platform": outcome.platform,
        "error": outcome.error,
        "files": copy_fit(outcome, data / "fits" / fit.name),
    }
    if not outcome.folder:
        return entry
    stored = read_stored(outcome.folder)
    manifest = {
        "aligner": fit.task.aligner,
        "sources_sha256": sources,
        "caches": schedule.caches,
        "row_identity_sha256": schedule.selection.row_identity_sha256,
        "mask_sha256": fit.mask.mask_sha256,
        "finished": stored.finished,
        "seconds": read_json(outcome.folder / "seconds.json"),
        "execution": stored.execution,
    }
    write_json(
        data / "records" / f"{fit.name}.json", {"format_version": FORMAT_VERSION} | entry | manifest | stored.tags
    )
    return entry
