"""Training runs as jobs. An experiment that lacks a model cannot be analysed, so one failure stops the stage."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from controlarm.errors import UserError
from controlarm.jobs.execution import Execution
from controlarm.jobs.job import Job
from controlarm.jobs.machine import places
from controlarm.jobs.runner import run_jobs
from controlarm.provenance.atomic import write_text


def finish_jobs(function: str, jobs: Sequence[Job], arrays: Mapping[str, Path], store: Path, label: str) -> list[Path]:
    """The folder of each job's files, in the order given."""
    outcomes = run_jobs(function, jobs, arrays, store, _execution(), label) if jobs else []
    if failed := [outcome for outcome in outcomes if outcome.error]:
        log = store / "failures.log"
        write_text(log, "".join(f"{outcome.name}\n{outcome.log}\n" for outcome in failed))
        raise UserError(
            f"{len(failed)} of {len(jobs)} {label} failed, the first being {failed[0].name} ({failed[0].error}); "
            f"their logs are in {log}, and `dvc repro` retries them alone"
        )
    return [outcome.folder for outcome in outcomes if outcome.folder]


def checkpoint_folder(store: Path, key: str) -> Path | None:
    """None on a Dask cluster, whose workers need not see this site's folder: there a kill costs the runs in hand."""
    return None if Execution.from_environment().scheduler else store / "checkpoints" / key


def _execution() -> Execution:
    """Unless told otherwise, a run has a GPU to itself: it may need all its memory, and is charged all its energy."""
    execution = Execution.from_environment()
    if execution.workers or execution.scheduler:
        return execution
    return replace(execution, workers=len({place.gpu for place in places(execution, 0)} - {None}) or None)
