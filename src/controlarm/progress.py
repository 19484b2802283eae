"""Progress on standard error: a bar in a terminal, an occasional line in a log."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

SECONDS_BETWEEN_LOG_LINES = 10


@contextmanager
def progress(label: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yield a function to call with each amount of work done, out of `total`."""
    console = Console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    with Progress(*columns, console=console, disable=not console.is_terminal) as bar:
        task = bar.add_task(label, total=total)
        started = logged = time.monotonic()
        done = 0

        def advance(amount: int) -> None:
            nonlocal done, logged
            done += amount
            bar.advance(task, amount)
            now = time.monotonic()
            if bar.disable and done and now - logged >= SECONDS_BETWEEN_LOG_LINES:
                logged = now
                left = timedelta(seconds=round((now - started) * max(total - done, 0) / done))
                console.print(f"{label}: {done:,} of {total:,} done, {left} left", markup=False, highlight=False)

        yield advance
