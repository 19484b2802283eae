"""Jobs as tasks of a Dask cluster, whose workers may come and go and need share no file system with the client.

Dask chooses the worker. Outside its tasks, the client gives each worker a `Host` with the code and the arrays.
"""

import asyncio
import importlib.util
import io
import pickle
import sys
import threading
import time
import uuid
import zipfile
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import dask
import distributed

from controlarm.errors import UserError
from controlarm.jobs import host, process
from controlarm.jobs.execution import Execution
from controlarm.jobs.job import Result
from controlarm.jobs.machine import Place, places
from controlarm.jobs.slots import Slot, SlotLostError, total_bytes

BYTES_A_MESSAGE = 8 * 2**20
SECONDS_BETWEEN_LOOKS = 0.1
SECONDS_FOR_SLOW_WORKERS = 10
LEASE_SETTING = "distributed.scheduler.locks.lease-timeout"  # how long Dask itself waits for a silent client


@contextmanager
def cluster_slots(
    function: str, arrays: Mapping[str, Path], execution: Execution, code: Mapping[str, Path]
) -> Iterator[Callable[[], list[Slot]]]:
    """Yield a function that lists the slots for the workers that are there now, once at least one is."""
    try:
        client = distributed.Client(execution.scheduler, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UserError(
            "no Dask scheduler answers at CONTROLARM_SCHEDULER; start one, correct the address "
            "(tcp://HOST:PORT), or unset it to run on this machine"
        ) from error
    with client:
        cluster = _Cluster(client, _zip_code(function, code), arrays, execution)
        try:
            while not cluster.slots():
                time.sleep(SECONDS_BETWEEN_LOOKS)
            # Stored jobs are matched to the platforms in sight, so the other workers get a moment to report theirs.
            deadline = time.monotonic() + SECONDS_FOR_SLOW_WORKERS
            while not all(worker.places for worker in cluster.workers.values()) and time.monotonic() < deadline:
                time.sleep(SECONDS_BETWEEN_LOOKS)
            yield cluster.slots
        finally:
            cluster.close()


@dataclass
class _Worker:
    """`places` are known once it has been surveyed."""

    threads: int
    places: list[Place] = field(default_factory=list)
    lost: bool = False


class _Cluster:
    def __init__(self, client: Any, code: bytes, arrays: Mapping[str, Path], execution: Execution) -> None:
        self.client, self.code, self.arrays, self.execution = client, code, arrays, execution
        self.name, self.host = uuid.uuid4().hex, _host_by_value()
        self.lease = dask.utils.parse_timedelta(dask.config.get(LEASE_SETTING))
        self.workers: dict[str, _Worker] = {}
        self.known_slots: dict[tuple[str, int], Slot] = {}
        self.has_jobs, self.closed = threading.Event(), threading.Event()
        self.error: UserError | None = None
        self.demand: Any = None

    def slots(self) -> list[Slot]:
        """More than the workers have places, so that Dask has a queue to spread and an adaptive cluster sees demand."""
        self._follow_workers()
        surveyed = {address: worker for address, worker in self.workers.items() if worker.places}
        if not surveyed and not (self.demand and not self.demand.done()):
            if not self.workers and not self.demand:
                print("Waiting for Dask workers.", file=sys.stderr)
            self.demand = self.client.submit(time.sleep, 1, key=f"controlarm_wait-{uuid.uuid4().hex}")
        here = {name: Path(f"{number}.npy") for number, name in enumerate(self.arrays)}
        slots = []
        for address, worker in surveyed.items():
            for number, place in enumerate(islice(cycle(worker.places), len(worker.places) + worker.threads)):
                slot = Slot(place, here, partial(self._ask, place.platform), queues=number >= len(worker.places))
                slots.append(self.known_slots.setdefault((address, number), slot))
        return sorted(slots, key=lambda slot: slot.queues)

    def close(self) -> None:
        self.closed.set()
        with suppress(OSError):
            if self.client.status == "running":
                self.client.run(_on_host(), self.name, "close", on_error="ignore")

    def _follow_workers(self) -> None:
        try:
            if self.client.status != "running":
                raise ConnectionError(self.client.status)
            present = self.client.nthreads()
        except OSError as error:
            raise UserError(
                "the Dask scheduler has gone; start it and run again, which repeats only the unfinished jobs"
            ) from error
        if self.error:
            raise self.error
        for address, worker in self.workers.items():
            worker.lost |= address not in present
        workers = {address: worker for address, worker in self.workers.items() if not worker.lost}
        for address in present.keys() - workers.keys():
            workers[address] = _Worker(present[address])
            self._in_thread(self._prepare, address, workers[address])
        self.workers = workers

    def _ask(self, platform: dict[str, Any], request: bytes) -> bytes | str:
        """Workers are named only where they differ in platform, since a job's group must keep to one."""
        self.has_jobs.set()
        lease = self.lease

        def task(name: str, platform: dict[str, Any], request: bytes) -> bytes | str | None:
            hosts = vars(distributed.get_worker()).setdefault("controlarm_hosts", {})
            deadline = time.monotonic() + lease
            while name not in hosts and time.monotonic() < deadline:  # the client has yet to see this worker
                time.sleep(SECONDS_BETWEEN_LOOKS)
            return hosts[name].ask(platform, request) if name in hosts else None

        def fitting() -> set[str]:
            return {key for key, each in self.workers.items() if any(one.platform == platform for one in each.places)}

        while named := fitting():
            named = named if any(each.places and key not in named for key, each in self.workers.items()) else set()
            key = f"controlarm_job-{uuid.uuid4().hex}"
            future = self.client.submit(task, self.name, platform, request, key=key, workers=named or None)
            try:
                while not named or named & fitting() or future.done():
                    with suppress(TimeoutError):
                        answer: bytes | str | None = future.result(timeout=SECONDS_FOR_SLOW_WORKERS)
                        if answer is not None:
                            return answer
                        break
            except distributed.KilledWorker:
                return "was lost, as were the other Dask workers that tried it; see their logs and time limits"
            except (CancelledError, OSError):
                break
            future.cancel()
        raise SlotLostError

    def _prepare(self, address: str, worker: _Worker) -> None:
        memory = self._call(address, "new", self.host, self.code, self.execution.threads, self.lease)
        self._in_thread(self._renew, address, worker)
        # CONTROLARM_WORKERS caps the whole run; a Dask worker's own threads and memory decide its share.
        share = replace(self.execution, workers=None, scheduler=None), total_bytes(self.arrays), worker.threads, memory
        answer = self._call(address, "survey", pickle.dumps((places, share)))
        found = Result(error=f"its Python {answer}") if isinstance(answer, str) else pickle.loads(answer)
        if isinstance(found, Result):
            time.sleep(1)  # a worker that is being stopped leaves the scheduler's list meanwhile
            self._call(address, "renew")
            raise UserError(
                f"a Dask worker cannot run jobs: {found.error}; start the workers in an environment like this one"
            )
        worker.places = found
        self.has_jobs.wait()
        for number, path in enumerate(self.arrays.values()):
            with path.open("rb") as file:
                while content := file.read(BYTES_A_MESSAGE):
                    self._call(address, "receive", f"{number}.npy", file.tell() - len(content), content)
        self._call(address, "open", [(place.gpu, place.platform) for place in found])

    def _renew(self, address: str, worker: _Worker) -> None:
        while not self.closed.wait(self.lease / 10) and not worker.lost:
            self._call(address, "renew")

    def _call(self, address: str, method: str, *arguments: object) -> Any:
        return self.client.run(_on_host(), self.name, method, *arguments, workers=[address])[address]

    def _in_thread(self, function: Callable[[str, _Worker], None], address: str, worker: _Worker) -> None:
        def run() -> None:
            try:
                function(address, worker)
            except UserError as error:
                self.error = error
            except Exception as error:
                if isinstance(error, OSError) and error.errno and not isinstance(error, ConnectionError):
                    self.error = UserError(
                        f"a Dask worker cannot keep its copy of the data: {error.strerror}; give it room "
                        "(--local-directory) and run again, which repeats only the unfinished jobs"
                    )
                elif not isinstance(error, OSError | CancelledError) and not self.closed.is_set():
                    self.error = UserError(f"a Dask worker cannot be set up ({error!r}); give it this Python and Dask")
                worker.lost = True

        threading.Thread(target=run, daemon=True).start()


def _on_host() -> Callable[..., Any]:
    """A nested function travels by value. It returns the worker's memory limit for a new host."""

    async def call(name: str, method: str, *arguments: Any, dask_worker: Any) -> Any:
        hosts = vars(dask_worker).setdefault("controlarm_hosts", {})
        if method != "new" and name not in hosts:
            raise ConnectionResetError("the worker has restarted")
        if method != "new":
            return await asyncio.to_thread(getattr(hosts[name], method), *arguments)
        if name in hosts:
            hosts[name].close()
        hosts[name] = await asyncio.to_thread(pickle.loads(arguments[0]), dask_worker.local_directory, *arguments[1:])
        return dask_worker.memory_manager.memory_limit

    return call


def _host_by_value() -> bytes:
    cloudpickle = importlib.import_module("cloudpickle")  # comes with Dask
    for module in (host, process):
        cloudpickle.register_pickle_by_value(module)
    pickled: bytes = cloudpickle.dumps(host.Host)
    return pickled


def _zip_code(function: str, code: Mapping[str, Path]) -> bytes:
    """This very copy of controlarm and the package of `function`, which the workers import before any of their own."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for name, path in code.items():
            archive.write(path, name)
        for name in {"controlarm", function.partition(":")[0].partition(".")[0]}:
            spec = importlib.util.find_spec(name)
            if spec is None:
                raise ModuleNotFoundError(f"No module named {name!r}", name=name)
            for top in map(Path, spec.submodule_search_locations or [str(spec.origin)]):
                for path in (top, *top.rglob("*")):
                    if path.is_file() and "__pycache__" not in path.parts:
                        archive.write(path, path.relative_to(top.parent))
    return buffer.getvalue()
