"""A slot runs one job at a time in a worker process, on this machine or behind a Dask worker."""

import pickle
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from controlarm.jobs.execution import Execution
from controlarm.jobs.job import Job, Result
from controlarm.jobs.machine import Place, places
from controlarm.jobs.process import WorkerProcess
from controlarm.jobs.worker import perform


class SlotLostError(Exception):
    """The machine of a slot went away, which need not be the fault of its job."""


@dataclass(frozen=True, eq=False)
class Slot:
    """A slot that `queues` has no process of its own: its job waits in Dask's queue."""

    place: Place
    arrays: Mapping[str, Path]
    ask: Callable[[bytes], bytes | str]
    queues: bool = False

    def run(self, function: str, job: Job) -> Result:
        device = "cpu" if self.place.gpu is None else "cuda"
        answer = self.ask(pickle.dumps((perform, (function, tuple(self.arrays.items()), device, job.arguments))))
        if isinstance(answer, str):
            return Result(error=f"its worker {answer}", log=f"The worker that ran {job.name} {answer}.\n")
        result: Result = pickle.loads(answer)
        return result


def total_bytes(arrays: Mapping[str, Path]) -> int:
    return sum(path.stat().st_size for path in arrays.values())


@contextmanager
def local_slots(arrays: Mapping[str, Path], execution: Execution) -> Iterator[Callable[[], list[Slot]]]:
    """Yield a function that lists the slots. No process starts before it has a job."""
    with ExitStack() as stack:
        slots = []
        for place in places(execution, total_bytes(arrays)):
            process = WorkerProcess(sys.path, execution.threads, place.gpu)
            stack.callback(process.close)
            slots.append(Slot(place, arrays, process.ask))
        yield lambda: slots
