"""The pilot's checks of itself."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from controlarm.fits.task import Task
from controlarm.jobs.job import Outcome
from controlarm.provenance.formats import read_json

SELF_CHECK, REPEATED = "self-check of ", "repeated fit"
CHANCE = 0.5
STANDARD_ERRORS_ALLOWED = 5


def self_checks(tasks: Mapping[str, Task], outcomes: Mapping[str, Outcome]) -> list[dict[str, Any]]:
    """Compare each fit that was repeated from scratch with its repetition, and permuted targets' score with chance."""
    checks = []
    for name in (name.removeprefix(SELF_CHECK) for name, task in tasks.items() if task.self_check):
        task, first, again = tasks[name], outcomes[name], outcomes[SELF_CHECK + name]
        if not (first.folder and again.folder):
            checks.append({"name": REPEATED, "passed": False, "detail": f"could not run: {first.error or again.error}"})
            continue
        if task.traits().repeats:
            checks.append(_repeated(name, first.folder, again.folder))
        if (again.folder / "permuted.json").exists():
            checks.append(_at_chance(read_json(again.folder / "permuted.json"), len(task.queries)))
    return checks


def _repeated(fit: str, first: Path, again: Path) -> dict[str, Any]:
    files = sorted(first.glob("*.npz"))
    differing = [file.name for file in files if file.read_bytes() != (again / file.name).read_bytes()]
    gave = f"another {' and '.join(differing)}" if differing else "the same model and results, byte for byte"
    return {"name": REPEATED, "passed": not differing, "detail": f"{fit}, fitted again, gave {gave}"}


def _at_chance(permuted: float, queries: int) -> dict[str, Any]:
    # A random target's FOSCTTM is uniform on 0 to 1, with variance 1/12.
    allowed = STANDARD_ERRORS_ALLOWED * (12 * queries) ** -0.5
    return {
        "name": "permuted targets",
        "passed": abs(permuted - CHANCE) <= allowed,
        "detail": f"FOSCTTM {permuted:.3f}, where chance is {CHANCE} ± {allowed:.3f}",
    }
