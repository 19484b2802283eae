"""A child process that answers requests. It imports only the standard library, so Dask can send it by value."""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

START = "import sys; sys.path[:] = sys.argv[1:]; from controlarm.jobs.worker import serve; serve()"
THREAD_SETTINGS = (
    "OMP_NUM_THREADS",
    "MKL_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
    "POLARS_MAX_THREADS",
)


class WorkerProcess:
    """Starts with its first request, and again after it has died."""

    def __init__(self, import_path: Sequence[str], threads: int, gpu: int | None, folder: Path | None = None) -> None:
        self._folder, self._gpu = folder, gpu
        self._command = [sys.executable, "-c", START, *import_path]
        self._environment = os.environ | dict.fromkeys(THREAD_SETTINGS, str(threads))
        self._environment["TTY_COMPATIBLE"] = "0"  # a job's own progress goes as lines, under the parent's bar
        if gpu is not None:
            visible = os.environ.get("CUDA_VISIBLE_DEVICES")
            self._environment["CUDA_VISIBLE_DEVICES"] = visible.split(",")[gpu] if visible else str(gpu)
            self._environment.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # repeatable matrix products
        self._child: subprocess.Popen[bytes] | None = None
        self._closed = False
        self._lock = threading.Lock()

    def ask(self, request: bytes) -> bytes | str:
        """The answer or, where the process died first, the way it died."""
        with self._lock:
            if self._closed:
                return "was stopped"
            if self._child is None or self._child.poll() is not None:
                self._stop()
                pipe, folder = subprocess.PIPE, self._folder
                self._child = subprocess.Popen(
                    self._command, stdin=pipe, stdout=pipe, cwd=folder, env=self._environment
                )
            child = self._child
        assert child.stdin and child.stdout
        try:
            pickle.dump(request, child.stdin)
            child.stdin.flush()
            answer, failed = pickle.load(child.stdout)
        except (OSError, EOFError, ValueError, pickle.UnpicklingError):
            return _cause_of_death(child.wait())
        if failed and self._gpu is not None:  # after some CUDA errors, every later call in the process fails too
            with self._lock:
                self._stop()
        return bytes(answer)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._stop()

    def _stop(self) -> None:
        if self._child:
            with suppress(BrokenPipeError), self._child as child:
                child.kill()
            self._child = None


def _cause_of_death(status: int) -> str:
    if status >= 0:
        return f"exited with status {status}"
    hint = "; if memory ran out, lower CONTROLARM_WORKERS" if -status == signal.SIGKILL else ""
    return f"was ended by signal {-status} ({signal.strsignal(-status)}){hint}"
