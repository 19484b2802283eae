"""Each stage keeps its run's record up to date, so that the ledger is true however the run ends.

A run is one DVC process. A record first says that the run was killed, since after `kill -9` nothing can be written.
"""

import os
import re
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import click
import psutil

from controlarm.errors import UserError
from controlarm.provenance.formats import read_json
from controlarm.provenance.git import ask_git
from controlarm.provenance.hashes import sha256_json
from controlarm.provenance.manifest import now
from controlarm.provenance.site import project_root, site_folder
from controlarm.provenance.summary import SUMMARY, void_summary
from controlarm.registry.completeness import ran_to_the_end
from controlarm.registry.revisions import (
    PARTIAL,
    SCHEDULE,
    Revision,
    all_revisions,
    code_of,
    find_revision,
    keep,
    read_workspace,
    settings_of,
    with_results,
)

ID_VARIABLE = "CONTROLARM_REVISION_ID"
CRASHED, KILLED = {"status": "crashed"}, "it was killed, or is still running"
# A run with no name enters the ledger when it starts one of these stages, which make results.
RESULT_STAGES = "train", "fit", "score", "analyse"
BYTES_IN_RESERVE = 1 << 18
SECONDS_TO_STOP = 5


@contextmanager
def recorded_stage(stage: str) -> Iterator[None]:
    """For a stage of the study in the current folder."""
    if stage in RESULT_STAGES:
        void_summary("unfinished", stage)
    opened, ended, had_schedule = None, threading.Event(), Path(SCHEDULE).exists()
    try:
        if _dvc():
            signal.signal(signal.SIGUSR1, signal.default_int_handler)  # a background job ignores SIGINT
            threading.Thread(target=_stop_with_dvc, args=(ended,), daemon=True).start()
            opened = _open(stage)
        yield
    except BaseException as error:
        if not isinstance(error, SystemExit) or error.code:
            release_reserve(Path())
            void_summary("crashed", stage)
            if opened:
                _update(error=f"in the stage {stage}: {_cause(error)}")
            raise
    finally:
        ended.set()
    # DVC deletes a stage's outputs first, so this stage wrote the schedule. Its outcomes can now be seen.
    if opened and not had_schedule and Path(SCHEDULE).exists():
        note_outcomes(read_json(Path(SCHEDULE)).get("outcomes", []))
    if opened and not os.environ.get(ID_VARIABLE):  # `controlarm run` knows how its run ends
        _update(summary={"status": "partial"}, error=f"{PARTIAL}, the last being {stage}")


def note_outcomes(outcomes: list[str]) -> None:
    """What this stage may show from now on, so that other clones learn of it even if the run is killed."""
    if _dvc():
        _update(outcomes=outcomes)


def finish_run() -> tuple[Revision, list[Revision]]:
    """The run's revision, and the whole ledger. A run with no name that found nothing to do adds none."""
    root, new = project_root(), _new_revision()
    opened = find_revision(root, new.id)
    if not ran_to_the_end(read_workspace(Path()), SUMMARY):  # as after `dvc repro --downstream` with new settings
        void_summary("outdated", "record")
        stale = replace(opened or new, settings=settings_of(read_workspace(Path())), summary={"status": "partial"})
        return keep(root, replace(stale, error=PARTIAL)), all_revisions(root)
    revision = with_results(opened or new, read_workspace(Path()))
    if not (opened or os.environ.get("DVC_EXP_NAME")):
        revisions = all_revisions(root)
        for each in reversed(revisions):
            if (each.study, each.settings, each.summary) == (revision.study, revision.settings, revision.summary):
                return each, revisions
    return keep(root, revision), all_revisions(root)


def hold_reserve(folder: Path) -> None:
    """Room on the disk for the record that says that the disk is full."""
    if not _reserve(folder).exists():
        _reserve(folder).parent.mkdir(exist_ok=True)
        _reserve(folder).write_bytes(os.urandom(BYTES_IN_RESERVE))


def release_reserve(folder: Path) -> None:
    with suppress(OSError, ValueError):
        _reserve(folder).unlink()


def for_the_ledger(message: str) -> str:
    """The ledger is published, so a cause loses the folders of its paths and the values that it quotes."""
    message = re.sub(r"""(?<![\w'"])(['"])(?:\\.|(?!\1).)*\1(?!\w)""", "'...'", " ".join(message.split()))
    return re.sub(r"(?<![\w.:/-])/(?:[^/:;,()`]+/)+", ".../", message)[:1000]


def _open(stage: str) -> Revision | None:
    root, new, read = project_root(), _new_revision(), read_workspace(Path())
    opened = find_revision(root, new.id)
    if not (opened or stage in RESULT_STAGES or os.environ.get("DVC_EXP_NAME")):
        return None
    hold_reserve(root)
    settings = settings_of(read) | ({} if stage == "code" else {"code": code_of(read)})
    return keep(
        root, replace(opened or new, settings=settings, summary=CRASHED, error=f"{KILLED}, in the stage {stage}")
    )


def _update(**changes: Any) -> None:
    if opened := find_revision(project_root(), _new_revision().id):
        keep(project_root(), replace(opened, **changes))


def _new_revision() -> Revision:
    root, dvc, name = project_root(), _dvc(), os.environ.get("DVC_EXP_NAME")
    study = "overlap" if Path.cwd().resolve() == root else Path.cwd().name
    id = os.environ.get(ID_VARIABLE) or sha256_json([dvc and (dvc.pid, dvc.create_time()), name, study])[:8]
    baseline = os.environ.get("DVC_EXP_BASELINE_REV") or (ask_git(root, "rev-parse", "HEAD") or b"").decode().strip()
    return Revision(name or f"repro-{id[:5]}", baseline, now(), {}, CRASHED, study=study, id=id)


@cache
def _dvc() -> psutil.Process | None:
    """The process that started this stage, through a shell that may or may not have stayed."""
    for parent in psutil.Process().parents() if "DVC_STAGE" in os.environ else []:
        with suppress(psutil.Error):
            if "DVC_STAGE" not in parent.environ():
                return parent
    return None


def _dvc_is_gone() -> bool:
    return _dvc() not in psutil.Process().parents()


def _stop_with_dvc(ended: threading.Event) -> None:
    """Workers stop when this process does. It is first interrupted, so that it can say what happened."""
    while not ended.wait(0.5):
        if _dvc_is_gone():
            os.kill(os.getpid(), signal.SIGUSR1)
            time.sleep(SECONDS_TO_STOP)
            os._exit(1)


def _cause(error: BaseException) -> str:
    if isinstance(error, click.Abort | KeyboardInterrupt):
        return "DVC was killed" if _dvc_is_gone() else "it was interrupted"
    return for_the_ledger(str(error) if isinstance(error, UserError) else f"{type(error).__name__}: {error}")


def _reserve(folder: Path) -> Path:
    return site_folder(project_root(folder)) / "reserve"
