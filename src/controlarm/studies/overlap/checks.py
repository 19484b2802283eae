"""The pilot's checks of itself."""

from pathlib import Path
from typing import Any

from controlarm.fits.task import Task
from controlarm.jobs.job import Outcome
from controlarm.provenance.formats import read_json

CHANCE = 0.5
STANDARD_ERRORS_ALLOWED = 5


def self_checks(task: Task, first: Outcome, again: Outcome) -> list[dict[str, Any]]:
    """Compare a fit with its repetition from scratch, and the score of permuted targets with chance."""
    if not (first.folder and again.folder):
        return [{"name": "repeated fit", "passed": False, "detail": f"could not run: {first.error or again.error}"}]
    at_chance = _at_chance(read_json(again.folder / "permuted.json"), len(task.queries))
    if task.aligner.get("solvers") == "published":  # MPOpt's answers vary between runs, even when seeded
        return [at_chance]
    return [_repeated(first.name, first.folder, again.folder), at_chance]


def _repeated(fit: str, first: Path, again: Path) -> dict[str, Any]:
    names = "map.npz", "ranks.npz"
    differing = [name for name in names if (first / name).read_bytes() != (again / name).read_bytes()]
    gave = f"another {' and '.join(differing)}" if differing else "the same map and ranks, byte for byte"
    return {"name": "repeated fit", "passed": not differing, "detail": f"{fit}, fitted again, gave {gave}"}


def _at_chance(permuted: float, queries: int) -> dict[str, Any]:
    # A random target's FOSCTTM is uniform on 0 to 1, with variance 1/12.
    allowed = STANDARD_ERRORS_ALLOWED * (12 * queries) ** -0.5
    return {
        "name": "permuted targets",
        "passed": abs(permuted - CHANCE) <= allowed,
        "detail": f"FOSCTTM {permuted:.3f}, where chance is {CHANCE} ± {allowed:.3f}",
    }
