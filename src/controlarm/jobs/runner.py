"""Run many jobs, keep each as it finishes, and repeat none that is already kept."""

import hashlib
import queue
import threading
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from controlarm.jobs.execution import Execution
from controlarm.jobs.job import Job, Outcome, Result
from controlarm.jobs.schedule import Platform, Schedule
from controlarm.jobs.slots import Slot, SlotLostError, local_slots
from controlarm.jobs.store import StoredJob, folder_of, is_intact, keep
from controlarm.progress import progress
from controlarm.provenance.manifest import now

MOST_LOST_WORKERS_A_JOB = 3
SECONDS_BETWEEN_LOOKS = 0.5
SECONDS_TO_WAIT_FOR_A_PLATFORM = 120.0


def run_jobs(
    function: str,
    jobs: Sequence[Job],
    arrays: Mapping[str, Path],
    store: Path,
    execution: Execution | None = None,
    label: str = "fits",
    tags: Mapping[str, Any] | None = None,
    code: Mapping[str, Path] | None = None,
) -> list[Outcome]:
    """The outcome of each job, in the order given. A job that fails does not stop the others, and is not kept.

    `function` is "module:name" of `f(context, arguments) -> {file name: bytes}`, and `arrays` are .npy files.
    `tags` go into the record of each job that this run stores. `code` are further files that the jobs import, by
    their paths from a folder of `sys.path`; Dask workers receive them.
    """
    execution = execution or Execution.from_environment()
    if not jobs:
        return []
    with _open_slots(function, arrays, execution, code or {}) as list_slots:
        return _Run(function, jobs, store, execution, dict(tags or {})).complete(list_slots, label)


def _open_slots(
    function: str, arrays: Mapping[str, Path], execution: Execution, code: Mapping[str, Path]
) -> AbstractContextManager[Callable[[], list[Slot]]]:
    if execution.scheduler is None:
        return local_slots(arrays, execution)
    from controlarm.jobs.cluster import cluster_slots  # Dask is an extra

    return cluster_slots(function, arrays, execution, code)


class _Run:
    """A thread waits on each busy slot; all decisions and all writes are the calling thread's."""

    def __init__(
        self, function: str, jobs: Sequence[Job], store: Path, execution: Execution, tags: dict[str, Any]
    ) -> None:
        self.function, self.store, self.execution, self.tags = function, store, execution, tags
        self.schedule = Schedule(jobs, self._find)
        self.places = 1
        self.busy: dict[Slot, int] = {}
        self.last_group: dict[Slot, str] = {}
        self.losses: Counter[int] = Counter()
        self.answers: queue.SimpleQueue[tuple[Slot, Result | BaseException]] = queue.SimpleQueue()

    def complete(self, list_slots: Callable[[], list[Slot]], label: str) -> list[Outcome]:
        schedule = self.schedule
        schedule.reuse(slot.place.platform for slot in list_slots())
        if shown := schedule.unfinished:
            with progress(label, shown) as advance:
                last_active = time.monotonic()
                while schedule.unfinished:
                    slots = list_slots()
                    self._start_jobs(slots)
                    if self.busy or not slots:
                        last_active = time.monotonic()
                    elif time.monotonic() - last_active > SECONDS_TO_WAIT_FOR_A_PLATFORM:
                        schedule.unbind()
                    self._collect()
                    if schedule.unfinished < shown:
                        advance(shown - schedule.unfinished)
                        shown = schedule.unfinished
        return [schedule.outcomes[index] for index in range(len(schedule.jobs))]

    def _find(self, job: Job, platform: Platform) -> Outcome | None:
        folder = folder_of(self.store, self.function, job.key, platform)
        return Outcome(job.name, job.key, folder, None, "", True, platform) if is_intact(folder) else None

    def _start_jobs(self, slots: list[Slot]) -> None:
        self.schedule.reuse(slot.place.platform for slot in slots)
        self.places = sum(not slot.queues for slot in slots) or self.places
        for slot in slots:
            while slot not in self.busy and len(self.busy) < (self.execution.workers or len(slots)):
                index = self.schedule.take(slot.place.platform, self.last_group.get(slot))
                if index is None:
                    break
                job = self.schedule.jobs[index]
                if stored_meanwhile := self._find(job, slot.place.platform):
                    self.schedule.finish(index, stored_meanwhile)
                else:
                    self.busy[slot], self.last_group[slot] = index, job.group
                    threading.Thread(target=self._wait_on, args=(slot, job), daemon=True).start()

    def _wait_on(self, slot: Slot, job: Job) -> None:
        try:
            self.answers.put((slot, slot.run(self.function, job)))
        except BaseException as error:
            self.answers.put((slot, error))

    def _collect(self) -> None:
        try:
            slot, answer = self.answers.get(timeout=SECONDS_BETWEEN_LOOKS if self.schedule.unfinished else 0)
        except queue.Empty:
            return
        index = self.busy.pop(slot)
        if isinstance(answer, SlotLostError):
            self.losses[index] += 1
            if self.losses[index] < MOST_LOST_WORKERS_A_JOB:
                self.schedule.put_back(index)
                return
            error = f"{self.losses[index]} Dask workers were lost while they ran it; see their logs and time limits"
            answer = Result(error=error, log=f"{error}\n")
        if isinstance(answer, BaseException):
            raise answer
        self.schedule.finish(index, self._keep(self.schedule.jobs[index], slot.place.platform, answer))

    def _keep(self, job: Job, platform: Platform, result: Result) -> Outcome:
        if result.error:
            return Outcome(job.name, job.key, None, result.error, result.log, False, platform)
        record = StoredJob(
            folder=folder_of(self.store, self.function, job.key, platform),
            name=job.name,
            key=job.key,
            group=job.group,
            platform=platform,
            seconds=round(result.seconds, 3),
            finished=now(),
            execution=self.execution.describe() | {"running_at_once": min(len(self.busy) + 1, self.places)},
            tags=self.tags,
            files={name: hashlib.sha256(content).hexdigest() for name, content in result.files.items()},
        )
        keep(record, result.files)
        return Outcome(job.name, job.key, record.folder, None, "", False, platform)
