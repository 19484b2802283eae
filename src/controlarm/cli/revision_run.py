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
from controlarm.registry.changes import HEADLINE
from controlarm.registry.dvc_private import start_dvc
from controlarm.registry.experiments import add_experiment, list_experiments
from controlarm.registry.revisions import SCHEDULE, Revision, all_revisions, find_revision, keep
from controlarm.registry.running import CRASHED, ID_VARIABLE, KILLED, for_the_ledger, hold_reserve, release_reserve


def run_revision(
    root: Path, name: str, overrides: Sequence[str], supersedes: str | None, reason: str | None
) -> Revision:
    changes, settings = checked_overrides(root, list(overrides))
    names = [revision.name for revision in all_revisions(root)]
    if name in names:
        raise UserError(f"the name {name} is in use, and revisions are never overwritten; choose another")
    if supersedes and supersedes not in names:
        raise UserError(f"there is no revision {supersedes} to supersede; `controlarm revisions` lists them")
    opened = Revision(name, git(root, "rev-parse", "HEAD"), now(), settings, CRASHED, error=KILLED)
    try:
        with FileLock(site_folder(root) / "run.lock", timeout=0):
            hold_reserve(root)
            return _run(root, keep(root, replace(opened, supersedes=supersedes, reason=reason)), changes)
    except Timeout as error:
        raise UserError("another `controlarm run` is under way in this study; wait for it to end") from error


def _run(root: Path, opened: Revision, changes: list[str]) -> Revision:
    """The stages keep the record. Only what they cannot know is added here."""
    os.environ[ID_VARIABLE] = opened.id
    signalled, error = _wait_for_dvc(root, "exp", "run", "--name", opened.name, *(f"-S{each}" for each in changes))
    revision = find_revision(root, opened.id) or opened
    if any((each.name, each.baseline) == (opened.name, opened.baseline) for each in list_experiments(root)):
        return revision
    release_reserve(root)
    if signalled or (revision.error or KILLED).startswith(KILLED):
        revision = keep(root, replace(revision, summary=CRASHED, error=signalled or for_the_ledger(error)))
    files = {SUMMARY: json.dumps(CRASHED), SCHEDULE: "{}", HEADLINE: "{}"}
    with suppress(UserError, OSError):  # the disk may be full
        add_experiment(root, opened.name, opened.baseline, files)
    return revision


def _wait_for_dvc(root: Path, *arguments: str) -> tuple[str | None, str]:
    """The signal to us, if any, which stops DVC and its stage as Ctrl-C would, and DVC's own account of a failure."""
    stopped: list[str] = []

    def stop(number: int, _: object) -> None:
        stopped.append(f"interrupted by {signal.Signals(number).name}")
        for child in psutil.Process().children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                child.send_signal(signal.SIGINT)

    # Before DVC starts: a script's background job ignores SIGINT, and DVC would inherit that.
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, stop)
    reader, writer = os.pipe()
    dvc = start_dvc(root, *arguments, errors=writer)
    os.close(writer)
    with os.fdopen(reader, errors="replace") as errors:
        error, status = errors.read().strip(), dvc.wait()
    return next(iter(stopped), None), error or ("DVC was killed" if status < 0 else "DVC recorded no experiment")
