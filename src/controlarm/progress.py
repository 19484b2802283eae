"""Progress on standard error: a bar in a terminal, an occasional line in a log."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

SECONDS_BETWEEN_LOG_LINES = 10


@contextmanager
def progress(label: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yield a function to call with each amount of work done, out of `total`."""
    console = Console(stderr=True)
    name, estimate = TextColumn("{task.description}", markup=False), TextColumn("{task.fields[left]}")
    columns = name, BarColumn(), MofNCompleteColumn(), estimate
    with Progress(*columns, console=console, disable=not console.is_terminal) as bar:
        task = bar.add_task(label, total=total, left="")
        started = logged = first_at = time.monotonic()
        done = first_done = 0

        def advance(amount: int) -> None:
            nonlocal done, logged, first_at, first_done
            done, now, left = done + amount, time.monotonic(), ""
            # The first work pays for imports and compiling, so the pace is that of the rest. Work that began together
            # ends together, so the pace counts only once it has been watched for as long as the first work took.
            if not first_done:
                first_at, first_done = now, done
            elif done > first_done and now - first_at >= first_at - started:
                seconds = (now - first_at) * max(total - done, 0) / (done - first_done)
                left = f"{timedelta(seconds=round(seconds))} left"
            bar.update(task, advance=amount, left=left)
            if bar.disable and done and now - logged >= SECONDS_BETWEEN_LOG_LINES:
                logged, line = now, f"{label}: {done:,} of {total:,} done"
                console.print(f"{line}, {left}" if left else line, markup=False, highlight=False)

        yield advance
