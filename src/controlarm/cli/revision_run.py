"""One named revision through `dvc exp run`, recorded even when DVC records nothing."""

import json
import os
import signal
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import psutil
from filelock import FileLock, Timeout

from controlarm.cli.overrides import checked_overrides
from controlarm.errors import UserError
from controlarm.provenance.git import git
from controlarm.provenance.manifest import now
from controlarm.provenance.site import site_folder
from controlarm.provenance.summary import SUMMARY
from controlarm.registry.dvc_private import start_dvc
from controlarm.registry.experiments import add_experiment, list_experiments
from controlarm.registry.revisions import (
    ID_VARIABLE,
    SCHEDULE,
    Revision,
    all_revisions,
    describe,
    keep,
    read_workspace,
)

CRASHED = {"status": "crashed"}


def run_revision(
    root: Path, name: str, overrides: Sequence[str], supersedes: str | None, reason: str | None
) -> Revision:
    options = [f"--set-param={override}" for override in checked_overrides(root, [*overrides, f"revision='{name}'"])]
    try:
        with FileLock(site_folder(root) / "run.lock", timeout=0):
            return _run(root, name, options, supersedes, reason)
    except Timeout as error:
        raise UserError("another `controlarm run` is under way in this study; wait for it to end") from error


def _run(root: Path, name: str, options: list[str], supersedes: str | None, reason: str | None) -> Revision:
    names = [revision.name for revision in all_revisions(root)]
    if name in names:
        raise UserError(f"the name {name} is in use, and revisions are never overwritten; choose another")
    if supersedes and supersedes not in names:
        raise UserError(f"there is no revision {supersedes} to supersede; `controlarm revisions` lists them")
    baseline = git(root, "rev-parse", "HEAD")

    def crash(error: str) -> Revision:
        settings = describe(name, baseline, now(), read_workspace(root)).settings
        return Revision(name, baseline, now(), settings, CRASHED, error=error)

    # Written first, so that even kill -9 leaves a record.
    opened = keep(root, replace(crash("it was killed, or is still running"), supersedes=supersedes, reason=reason))
    os.environ[ID_VARIABLE] = opened.id
    error = _wait_for_dvc(root, "exp", "run", "--name", name, *options)
    made = [each for each in list_experiments(root) if (each.name, each.baseline) == (name, baseline)]
    if made:
        revision = describe(name, baseline, opened.date, made[0].read)
    else:
        revision = crash(error or "DVC recorded no experiment")
        add_experiment(root, name, baseline, {SUMMARY: json.dumps(CRASHED), SCHEDULE: "{}"})
    return keep(root, replace(revision, id=opened.id))


def _wait_for_dvc(root: Path, *arguments: str) -> str | None:
    """Why DVC did not succeed, if it did not. A signal to us stops it and its stage as Ctrl-C would."""
    stopped: list[str] = []

    def stop(number: int, _: object) -> None:
        stopped.append(signal.Signals(number).name)
        for child in psutil.Process().children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                child.send_signal(signal.SIGINT)

    # Before DVC starts: a script's background job ignores SIGINT, and DVC would inherit that.
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, stop)
    status = start_dvc(root, *arguments).wait()
    return f"interrupted by {stopped[0]}" if stopped else f"DVC exited with status {status}" if status else None
