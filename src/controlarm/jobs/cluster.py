"""Slots on the workers of a Dask cluster, which may come and go and need share no file system with the client."""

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
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import distributed

from controlarm.errors import UserError
from controlarm.jobs import host, process
from controlarm.jobs.execution import Execution
from controlarm.jobs.job import Result
from controlarm.jobs.machine import places
from controlarm.jobs.slots import Slot, SlotLostError, total_bytes

BYTES_A_MESSAGE = 8 * 2**20  # under the size at which Dask warns of a large task
SECONDS_BETWEEN_LOOKS = 0.1
SECONDS_FOR_SLOW_WORKERS = 10


@contextmanager
def cluster_slots(
    function: str, arrays: Mapping[str, Path], execution: Execution, code: Mapping[str, Path]
) -> Iterator[Callable[[], list[Slot]]]:
    """Yield a function that lists the slots of the workers that are there now, once at least one is."""
    try:
        client = distributed.Client(execution.scheduler, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UserError(
            "no Dask scheduler answers at CONTROLARM_SCHEDULER; start one, correct the address "
            "(tcp://HOST:PORT), or unset it to run on this machine"
        ) from error
    with client:
        cluster = _Cluster(client, _zip_code(function, code), arrays, execution)
        while not cluster.slots():
            time.sleep(SECONDS_BETWEEN_LOOKS)
        # Stored jobs are matched to the platforms in sight, so the other workers get a moment to report theirs.
        deadline = time.monotonic() + SECONDS_FOR_SLOW_WORKERS
        while any(not worker.lease.done() for worker in cluster.workers.values()) and time.monotonic() < deadline:
            time.sleep(SECONDS_BETWEEN_LOOKS)
        yield cluster.slots


class _Cluster:
    def __init__(self, client: Any, code: bytes, arrays: Mapping[str, Path], execution: Execution) -> None:
        self.client, self.code, self.arrays, self.execution = client, code, arrays, execution
        self.workers: dict[str, _Worker] = {}
        self.lost: list[_Worker] = []
        self.waiting = False

    def slots(self) -> list[Slot]:
        try:
            if self.client.status != "running":
                raise ConnectionError(self.client.status)
            self._follow(self.client.sync(self.client.scheduler.identity, n_workers=-1)["workers"])
        except OSError as error:
            raise UserError(
                "the Dask scheduler has gone; start it and run again, which repeats only the unfinished jobs"
            ) from error
        if not self.workers and not self.waiting:
            print("Waiting for Dask workers.", file=sys.stderr)
        self.waiting = not self.workers
        return [slot for worker in self.workers.values() for slot in worker.slots()]

    def _follow(self, present: Mapping[str, Mapping[str, Any]]) -> None:
        for address, worker in list(self.workers.items()):
            if worker.lost or address not in present:
                self.lost.append(self.workers.pop(address))
        for worker in self.lost:
            worker.abandon()
        for address in present.keys() - self.workers.keys():
            self.workers[address] = _Worker(self, address, present[address])


class _Worker:
    """The client's side of one `host.Host`."""

    def __init__(self, cluster: _Cluster, address: str, facts: Mapping[str, Any]) -> None:
        self.client, self.arrays, self.address = cluster.client, cluster.arrays, address
        self.name = f"controlarm-{uuid.uuid4().hex}"
        self.lost = self.has_arrays = False
        self.shipping = threading.Lock()
        self.in_flight: set[Any] = set()
        self.known_slots: list[Slot] = []
        # CONTROLARM_WORKERS caps the whole run; a Dask worker's own threads and memory decide its share.
        execution = replace(cluster.execution, workers=None, scheduler=None)
        survey = pickle.dumps((places, (execution, total_bytes(self.arrays), facts["nthreads"], facts["memory_limit"])))
        opening = _host_by_value(), cluster.code, execution.threads
        self.lease = self._submit("survey", (survey,), key=self.name, opening=opening)

    def slots(self) -> list[Slot]:
        if not self.known_slots and self.lease.done():
            try:
                folder, answer = self._result(self.lease)
            except SlotLostError:
                return []
            found = Result(error=f"its Python {answer}") if isinstance(answer, str) else pickle.loads(answer)
            if isinstance(found, Result):
                raise UserError(
                    f"a Dask worker cannot run jobs: {found.error}; start the workers in an environment like this one"
                )
            arrays = {name: Path(folder, f"{number}.npy") for number, name in enumerate(self.arrays)}
            self.known_slots = [
                Slot(place, arrays, partial(self._ask, number, place.gpu), partial(self._call, "restart", number))
                for number, place in enumerate(found)
            ]
        return self.known_slots

    def abandon(self) -> None:
        """Dask would keep tasks that are tied to a lost worker waiting for ever."""
        self.lost = True
        if pending := [future for future in (self.lease, *self.in_flight.copy()) if not future.cancelled()]:
            self.client.cancel(pending)

    def _ask(self, slot: int, gpu: int | None, request: bytes) -> bytes | str:
        with self.shipping:
            if not self.has_arrays:
                for number, path in enumerate(self.arrays.values()):
                    with path.open("rb") as file:
                        while content := file.read(BYTES_A_MESSAGE):
                            self._call("receive", f"{number}.npy", file.tell() - len(content), content)
                self.has_arrays = True
        answer: bytes | str = self._call("ask", slot, gpu, request)
        return answer

    def _call(self, method: str, *arguments: object) -> Any:
        future = self._submit(method, arguments, key=f"controlarm_{method}-{uuid.uuid4().hex}")
        self.in_flight.add(future)
        try:
            return self._result(future)
        finally:
            self.in_flight.discard(future)

    def _submit(self, method: str, arguments: tuple[object, ...], key: str, opening: object = None) -> Any:
        # A nested function travels by value, and bytes pass through the scheduler unread.
        def call(name: str, message: bytes) -> Any:
            method, arguments, opening = pickle.loads(message)
            worker = distributed.get_worker()
            hosts = vars(worker).setdefault("controlarm_hosts", {})
            if opening:
                hosts[name] = pickle.loads(opening[0])(worker, name, *opening[1:])
            if name not in hosts:
                raise ConnectionResetError("the worker has restarted")
            return getattr(hosts[name], method)(*arguments)

        message = pickle.dumps((method, arguments, opening))
        return self.client.submit(call, self.name, message, key=key, workers=[self.address])

    def _result(self, future: Any) -> Any:
        try:
            return future.result()
        except (CancelledError, ConnectionError, distributed.KilledWorker) as error:
            self.lost = True
            raise SlotLostError from error
        except OSError as error:
            raise UserError(
                f"a Dask worker cannot keep its copy of the data: {error.strerror}; give it room (--local-directory) "
                "and run again, which repeats only the unfinished jobs"
            ) from error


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
