"""metrics/summary.json must not go on saying ok once a later run has broken off.

DVC sees that the file has changed, so the next `dvc repro` runs the stage that writes it again.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from controlarm.provenance.atomic import write_text

SUMMARY = Path("metrics/summary.json")


def void_summary(stage: str, status: str) -> None:
    """A summary that reports failed fits stays. The error is left out, since it may quote paths or texts."""
    with suppress(OSError, ValueError):
        earlier = json.loads(SUMMARY.read_bytes())
        if earlier.get("status") == "ok" or "stage" in earlier:
            write_text(SUMMARY, json.dumps({"status": status, "stage": stage}, indent=2) + "\n")


@contextmanager
def failure_voids_summary(stage: str) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        if not isinstance(error, SystemExit) or error.code:
            void_summary(stage, "crashed")
        raise
