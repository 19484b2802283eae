"""One run's share of a Dask worker: the client's code, its arrays, and the processes that run its jobs.

This class is sent by value, so that the Dask worker needs no copy of controlarm. Jobs run in child processes, as they
do locally, so a job that crashes or holds the interpreter for long cannot take the Dask worker with it.
"""

import io
import shutil
import sys
import tempfile
import threading
import time
import zipfile
from pathlib import Path
from typing import Any

from controlarm.jobs.process import WorkerProcess

SECONDS_BETWEEN_LEASE_CHECKS = 0.25


class Host:
    def __init__(self, worker: Any, lease: str, code: bytes, threads: int) -> None:
        """It lasts as long as the Dask task `lease`, which the scheduler drops when the client ends or is killed."""
        self._folder = Path(tempfile.mkdtemp(prefix="controlarm-", dir=worker.local_directory))
        self._threads = threads
        self._processes: dict[int, WorkerProcess] = {}
        self._closed = False
        self._lock = threading.Lock()
        threading.Thread(target=self._close_after_lease, args=(worker, lease), daemon=True).start()
        with zipfile.ZipFile(io.BytesIO(code)) as archive:
            archive.extractall(self._folder / "code")

    def survey(self, request: bytes) -> tuple[str, bytes | str]:
        """Where the arrays will lie, and the answer to a request for the machine's places."""
        try:
            return str(self._folder), self.ask(-1, None, request)
        finally:
            self.restart(-1)

    def receive(self, name: str, offset: int, content: bytes) -> None:
        with (self._folder / name).open("r+b" if offset else "wb") as file:
            file.seek(offset)
            file.write(content)

    def ask(self, slot: int, gpu: int | None, request: bytes) -> bytes | str:
        with self._lock:
            if self._closed:
                return "was stopped"
            if slot not in self._processes:
                self._processes[slot] = WorkerProcess([str(self._folder / "code"), *sys.path], self._threads, gpu)
        return self._processes[slot].ask(request)

    def restart(self, slot: int) -> None:
        self._processes[slot].restart()

    def _close_after_lease(self, worker: Any, lease: str) -> None:
        while lease in worker.state.tasks:
            time.sleep(SECONDS_BETWEEN_LEASE_CHECKS)
        with self._lock:
            self._closed = True
        worker.controlarm_hosts.pop(lease, None)
        for process in self._processes.values():
            process.close()
        shutil.rmtree(self._folder, ignore_errors=True)
