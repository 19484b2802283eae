"""metrics/summary.json must not go on saying ok once a later run has broken off.

DVC sees that the file has changed, so the next `dvc repro` runs the stage that writes it again.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from controlarm.provenance.atomic import write_bytes
from controlarm.provenance.formats import read_json
from controlarm.provenance.summary import SUMMARY, summary_bytes


def void_summary(status: str, stage: str) -> None:
    write_bytes(Path(SUMMARY), summary_bytes({"status": status, "stage": stage}))


@contextmanager
def failure_voids_summary(stage: str) -> Iterator[None]:
    """A summary that reports failed fits stays. The error is left out, since it may quote paths or texts."""
    try:
        yield
    except BaseException as error:
        if not isinstance(error, SystemExit) or error.code:
            with suppress(OSError, ValueError):
                if read_json(Path(SUMMARY)).get("status") != "failed":
                    void_summary("crashed", stage)
        raise
