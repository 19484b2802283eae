"""How a run is executed. This comes from the environment, and is no DVC parameter."""

import os
import re
from dataclasses import dataclass, field
from typing import Any

from controlarm.errors import UserError

MOST_WORKERS_OR_THREADS = 1024


@dataclass(frozen=True)
class Execution:
    """`workers` is the most jobs at once, or None for what the machines can hold. `threads` is for each job."""

    workers: int | None = None
    threads: int = 1
    device: str = "auto"
    scheduler: str | None = field(default=None, repr=False)

    @classmethod
    def from_environment(cls) -> "Execution":
        device = _setting("CONTROLARM_DEVICE").lower() or "auto"
        if not re.fullmatch(r"auto|cpu|cuda(:[0-9]{1,4})?", device):
            raise UserError(f"CONTROLARM_DEVICE is {device!r}; set it to auto, cpu, cuda, or one GPU such as cuda:0")
        scheduler = _setting("CONTROLARM_SCHEDULER") or None
        return cls(_count("CONTROLARM_WORKERS"), _count("CONTROLARM_THREADS") or 1, device, scheduler)

    def describe(self) -> dict[str, Any]:
        """The settings for a record. A scheduler's address may hold a private host name or a password."""
        backend = "dask" if self.scheduler else "local"
        return {"backend": backend, "workers": self.workers or "auto", "threads": self.threads, "device": self.device}


def _setting(name: str) -> str:
    return os.environ.get(name, "").strip()


def _count(name: str) -> int | None:
    text = _setting(name)
    if text.lower() in ("", "auto"):
        return None
    if not re.fullmatch("[0-9]{1,9}", text) or not 1 <= int(text) <= MOST_WORKERS_OR_THREADS:
        raise UserError(
            f"{name} is {text!r}; set it to a whole number from 1 to {MOST_WORKERS_OR_THREADS}, or unset it"
        )
    return int(text)
