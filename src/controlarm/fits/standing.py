"""What the registration of a study of pairings freezes of the code, and how it labels a run."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from controlarm.fits.run import FIT_MODULE
from controlarm.provenance.code import code_files
from controlarm.registry.lock import require_match
from controlarm.registry.plan import Plan

DECIDING_PACKAGES = {"align", "arrays", "fits", "masks", "retrieval", "semantics", "stats", "training"}


def locked_code(root: Path, study: str, *modules: str) -> dict[str, str]:
    """All that turns the frozen arrays into numbers. How jobs run and how numbers are shown may be mended freely."""
    used = code_files(root, *(f"controlarm.studies.{study}.{module}" for module in modules))
    deciding = {path: digest for path, digest in used.items() if Path(path).parent.name in {study, *DECIDING_PACKAGES}}
    return code_files(root, FIT_MODULE) | deciding


def standing(folder: Path, purpose: str, synthetic: bool, plan: Callable[[], Plan]) -> dict[str, Any]:
    """A confirmatory run must match the registration in its study's `folder`."""
    registration = require_match(folder / "registration", plan()) if purpose == "confirmatory" else None
    label = "exploratory" if registration and registration.changed_after_unblinding else purpose
    return {
        "evidence": "synthetic" if synthetic else label,
        "standing": label,
        "registration": registration.summary() if registration else None,
    }
