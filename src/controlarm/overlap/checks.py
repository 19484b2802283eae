"""The pilot's checks of itself."""

from typing import Any

from controlarm.jobs.job import Outcome
from controlarm.provenance.formats import read_json

CHANCE = 0.5
STANDARD_ERRORS_ALLOWED = 5


def self_checks(first: Outcome, again: Outcome, queries: int) -> list[dict[str, Any]]:
    """Compare a fit with its repetition from scratch, and the score of permuted targets with chance."""
    if not (first.folder and again.folder):
        return [{"name": "repeated fit", "passed": False, "detail": f"could not run: {first.error or again.error}"}]
    names = "map.npz", "ranks.npz"
    differing = [name for name in names if (first.folder / name).read_bytes() != (again.folder / name).read_bytes()]
    permuted = read_json(again.folder / "permuted.json")
    # A random target's FOSCTTM is uniform on 0 to 1, with variance 1/12.
    allowed = STANDARD_ERRORS_ALLOWED * (12 * queries) ** -0.5
    return [
        {
            "name": "repeated fit",
            "passed": not differing,
            "detail": f"{first.name}, fitted again, gave "
            + (f"another {' and '.join(differing)}" if differing else "the same map and ranks, byte for byte"),
        },
        {
            "name": "permuted targets",
            "passed": abs(permuted - CHANCE) <= allowed,
            "detail": f"FOSCTTM {permuted:.3f}, where chance is {CHANCE} ± {allowed:.3f}",
        },
    ]
