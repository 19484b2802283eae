"""A stage that records a failure must exit 0, or DVC keeps no row; DVC would then count it as done.

So the stage's command holds a number from a file, and the stage raises that number.
"""

import os
import re
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from controlarm.errors import UserError
from controlarm.provenance.atomic import write_text
from controlarm.provenance.formats import read_record, write_json
from controlarm.registry.revisions import SCHEDULE

FORMAT_VERSION = 1

Failures = Sequence[Mapping[str, Any]]


def failed_attempt(failures: Failures, attempt: int) -> dict[str, int | None]:
    """For a stage's outputs. A retry that fails alike must still differ, or DVC would skip the stage that says so."""
    return {"failed_attempt": attempt if failures else None}


def record_run(study: Path, outcomes: Sequence[str], failures: Failures, attempt: int) -> None:
    """Write which outcomes are now visible, and after a failure make the next `dvc repro` run the fit stage again."""
    header = {"format_version": FORMAT_VERSION, **failed_attempt(failures, attempt)}
    write_json(study / SCHEDULE, header | {"outcomes": outcomes, "failures": failures})
    for failure in failures:
        print(f"{failure['name']} failed: {failure['error']}", file=sys.stderr)
    if failures:
        path = study / "conf/attempt.yaml"
        write_text(path, re.sub(r"(?m)^attempt:.*$", f"attempt: {attempt + 1}", path.read_text("utf-8")))


def require_success(study: Path, what: str = "fits") -> None:
    """For a study's last stage, so that the report is written before `dvc repro` exits non-zero.

    `dvc exp run` keeps no row of a run that exits non-zero, so there the summary's `status` alone tells.
    """
    failures = read_record(study / SCHEDULE, FORMAT_VERSION).get("failures")
    if failures and not os.environ.get("DVC_EXP_NAME"):
        raise UserError(
            f"{len(failures)} of the {what} failed, the first being {failures[0]['name']} ({failures[0]['error']}); "
            f"their logs are in {SCHEDULE}, and `dvc repro` retries them alone"
        )
