"""What a job is, what it is given, and what comes of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from numpy.typing import NDArray


@dataclass(frozen=True)
class Job:
    """`key` is a hex digest of all that the result depends on. Jobs of one `group` run on one kind of platform."""

    name: str
    key: str
    group: str
    arguments: Any


@dataclass(frozen=True)
class Context:
    """The run's read-only arrays, the torch device, and a `memo` in which a worker's jobs keep what they share."""

    arrays: Mapping[str, "NDArray[Any]"]
    device: str
    memo: dict[Any, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Outcome:
    """Either the `folder` with the job's files, or a one-line `error` with its traceback in `log`."""

    name: str
    key: str
    folder: Path | None
    error: str | None
    log: str
    reused: bool
    platform: dict[str, Any]


@dataclass(frozen=True)
class Result:
    """A worker's answer, before it is stored."""

    files: dict[str, bytes] = field(default_factory=dict)
    seconds: float = 0.0
    error: str | None = None
    log: str = ""
