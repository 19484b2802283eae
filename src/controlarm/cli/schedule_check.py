"""Hold metrics/schedule.json against the settings and the stored fits, since its stage cannot be run again.

The file tells other clones which results have been seen, and whether a fit failed.
"""

import json
from pathlib import Path
from typing import Any

from controlarm.cli.replay import storing_stage
from controlarm.cli.studies import study_named
from controlarm.errors import UserError
from controlarm.provenance.formats import DamagedError, read_json
from controlarm.registry.dvc_private import stages_of
from controlarm.registry.revisions import SCHEDULE, read_workspace


def check_schedule(root: Path, name: str, study: Path) -> tuple[bool | None, str]:
    """Whether it passed, or None where this site cannot tell, and a line that says why."""
    stored = [path for path in storing_stage(stages_of(root, study), study).outputs if path != study / SCHEDULE]
    if missing := [path.relative_to(study) for path in stored if not path.exists()]:
        return None, f"{SCHEDULE} follows from {missing[0]}, which this site lacks"
    try:
        outcomes = study_named(name).shown(study)
    except DamagedError:
        raise
    except (UserError, FileNotFoundError) as error:
        return None, f"{SCHEDULE} follows from data that this site cannot read ({error})"
    indexes = [read_json(path / "index.json") for path in sorted(stored) if path.name.endswith("fits")]
    failures = [failure for index in indexes for failure in _failures(index)]
    attempt = max((index["failed_attempt"] for index in indexes if _failures(index)), default=None)
    if _claims(read_workspace(study)(SCHEDULE)) == (outcomes, failures, attempt):
        return True, f"{SCHEDULE}: has the outcomes and failures that the stored results and the settings give"
    return False, f"{SCHEDULE} is not what the stored results and the settings give; run `dvc repro`"


def _failures(index: dict[str, Any]) -> list[tuple[str, str]]:
    fits = [(fit["name"], fit["error"]) for fit in index["fits"] if fit["error"]]
    return fits + [(check["name"], check["detail"]) for check in index["checks"] if not check["passed"]]


def _claims(content: bytes | None) -> tuple[Any, ...] | None:
    """All but the logs, of which there is no other record. None for a file that is missing or of another form."""
    try:
        schedule = json.loads(content or "")
        failures = [(failure["name"], failure["error"]) for failure in schedule.get("failures", [])]
        return schedule["outcomes"], failures, schedule.get("failed_attempt")
    except (ValueError, TypeError, KeyError, AttributeError):
        return None
