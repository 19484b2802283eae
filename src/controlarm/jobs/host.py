"""One run's share of a Dask worker: the client's code, its arrays, and the processes that run its jobs.

This class is sent by value, so that the Dask worker needs no copy of controlarm. Jobs run in child processes, as they
do locally, so a job that crashes or holds the interpreter for long cannot take the Dask worker with it.
"""

import io
import shutil
import sys
import tempfile
import threading
import zipfile
from pathlib import Path
from typing import Any

from controlarm.jobs.process import WorkerProcess


class Host:
    def __init__(self, directory: str, code: bytes, threads: int, lease_seconds: float) -> None:
        """It closes by itself once the client has not renewed it for `lease_seconds`, as after `kill -9`."""
        self._folder = Path(tempfile.mkdtemp(prefix="controlarm-", dir=directory))
        self._threads = threads
        self._processes: list[WorkerProcess] = []
        self._idle: list[tuple[Any, WorkerProcess]] = []
        self._platforms: list[Any] | None = None
        self._closed = False
        self._changed, self._renewed = threading.Condition(), threading.Event()
        threading.Thread(target=self._close_after_lease, args=(lease_seconds,), daemon=True).start()
        with zipfile.ZipFile(io.BytesIO(code)) as archive:
            archive.extractall(self._folder / "code")

    def renew(self) -> None:
        if self._closed:
            raise ConnectionResetError("the lease has run out")
        self._renewed.set()

    def survey(self, request: bytes) -> bytes | str:
        """The answer to a request for the machine's places."""
        process = self._process(None)
        try:
            return process.ask(request)
        finally:
            process.close()

    def receive(self, name: str, offset: int, content: bytes) -> None:
        with (self._folder / name).open("r+b" if offset else "wb") as file:
            file.seek(offset)
            file.write(content)

    def open(self, places: list[tuple[int | None, Any]]) -> None:
        """Begin to take jobs, with a process for each GPU number and platform."""
        with self._changed:
            self._idle = [(platform, self._process(gpu)) for gpu, platform in places]
            self._platforms = [platform for _, platform in places]
            self._changed.notify_all()

    def ask(self, platform: Any, request: bytes) -> bytes | str | None:
        """Wait for a free process of that platform. None if this host has no such process, or has closed."""

        def free() -> list[tuple[Any, WorkerProcess]]:
            return [each for each in self._idle if each[0] == platform]

        with self._changed:
            self._changed.wait_for(lambda: self._closed or free() or platform not in (self._platforms or [platform]))
            if self._closed or not free():
                return None
            self._idle.remove(taken := free()[-1])  # the last one used, which may hold work that this job shares
        answer = taken[1].ask(request)
        with self._changed:
            self._idle.append(taken)
            self._changed.notify_all()
        return None if self._closed else answer

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        for process in self._processes:
            process.close()
        shutil.rmtree(self._folder, ignore_errors=True)

    def _process(self, gpu: int | None) -> WorkerProcess:
        self._processes.append(WorkerProcess([str(self._folder / "code"), *sys.path], self._threads, gpu, self._folder))
        return self._processes[-1]

    def _close_after_lease(self, seconds: float) -> None:
        while self._renewed.wait(seconds):
            self._renewed.clear()
        self.close()
