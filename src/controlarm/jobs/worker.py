"""Inside a worker process."""

import faulthandler
import functools
import os
import pickle
import queue
import signal
import sys
import threading
import time
import traceback
from pathlib import Path
from typing import BinaryIO

from controlarm.errors import UserError
from controlarm.imports import load
from controlarm.jobs.job import Context, Result


def serve() -> None:
    """Answer each pickled `(function, arguments)` on standard input, until the parent closes it or dies."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    faulthandler.enable()
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # What a job reads or prints must stay out of the conversation with the parent.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(incoming, requests), daemon=True).start()
    while True:
        request = requests.get()
        try:
            function, arguments = pickle.loads(request)
            answer, failed = function(*arguments), False
        except BaseException as error:
            answer, failed = Result(error=_one_line(error), log=traceback.format_exc()), True
        pickle.dump((pickle.dumps(answer), failed), outgoing)
        outgoing.flush()


def perform(function: str, arrays: tuple[tuple[str, Path], ...], device: str, arguments: object) -> Result:
    work, context = load(function), _context(arrays, device)
    started = time.perf_counter()
    files = work(context, arguments)
    seconds = time.perf_counter() - started
    if not isinstance(files, dict) or not all(isinstance(content, bytes) for content in files.values()):
        raise TypeError(f"{function} must return bytes by file name")
    for name in files:
        if not name or name != Path(name).name or name.startswith("."):
            raise ValueError(f"{function} returned a file named {name!r}, which is not a plain file name")
    return Result(files, seconds)


@functools.cache
def _context(arrays: tuple[tuple[str, Path], ...], device: str) -> Context:
    import numpy as np  # here, since the parent imports this module to name `perform`

    return Context({name: np.asarray(np.load(path, mmap_mode="r")) for name, path in arrays}, device)


def _listen(incoming: BinaryIO, requests: queue.SimpleQueue[bytes]) -> None:
    try:
        while True:
            requests.put(pickle.load(incoming))
    finally:
        os._exit(0)  # the parent is gone, so nobody wants the job in hand


def _one_line(error: BaseException) -> str:
    message = " ".join(str(error).split())
    return message if message and isinstance(error, UserError) else f"{type(error).__name__}: {message}".strip(": ")
