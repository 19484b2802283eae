"""The overlap study's plan, and the standing that its registration gives a run."""

from pathlib import Path
from typing import Any

from controlarm.fits.run import FIT_MODULE
from controlarm.masks.arms import ARMS, PRIMARY_CONTRASTS
from controlarm.provenance.code import code_files
from controlarm.provenance.hashes import sha256_array, sha256_file
from controlarm.registry.lock import Registration, require_match
from controlarm.registry.plan import Plan
from controlarm.sources.settings import Source
from controlarm.stats.paired import ASSUMPTIONS, PROCEDURE
from controlarm.studies.overlap.results import FORMAT_VERSION
from controlarm.studies.overlap.schedule import Schedule

HYPOTHESES = {
    "delta_validation": "F_C minus the mean over masks of F_Rv is zero",
    "delta_pairing": "F_D minus the mean over masks of F_Rp is zero",
    "score": "F is the mean image-to-text FOSCTTM of the clean queries against the whole gallery, within fit seed",
    "secondary": "the same contrasts on all and on exposed queries, F_C - F_O and F_D - F_C",
}
TEST = {
    "procedure": PROCEDURE,
    "assumptions": ASSUMPTIONS,
    "multiplicity": "Holm over the two primary contrasts",
    "missing fits": "never dropped or replaced; a contrast that needs one is incomplete",
}


def plan_of(schedule: Schedule, root: Path) -> Plan:
    profile, selection = schedule.profile, schedule.selection
    primary: dict[str, Any] = {}
    sensitivity: dict[str, Any] = {}
    for mask in selection.masks:
        hashes = {"mask_sha256": mask.mask_sha256, "rows_sha256": sha256_array(selection.rows[mask.name])}
        if mask.arm.name in ARMS:
            primary[mask.name] = hashes
        for arm in selection.arms:
            if arm.contrast not in (None, *PRIMARY_CONTRASTS) and mask.arm.name in {arm.name, arm.matches} - set(ARMS):
                sensitivity.setdefault(arm.contrast, {})[mask.name] = hashes | {"method": mask.method}
    fields = {
        "hypotheses": HYPOTHESES,
        "margin": profile.margin,
        "test": TEST,
        "settings": profile.model_dump(include={"aligner", "caps"}),
        "seeds": {"fit": profile.fit_seeds, "selection": profile.selection_seeds},
        "rows": {"identity": selection.row_identity_sha256, "train_x": sha256_array(selection.rows["train_x"])},
        "queries": {name: sha256_array(rows) for name, rows in selection.queries.items()},
        "masks": primary,
        "sensitivity": sensitivity,
        "caches": {role: cache["cache_sha256"] for role, cache in schedule.caches.items()},
        "code": _locked_code(root),
    }
    budget = {"seeds": len(profile.fit_seeds), "masks": len(profile.selection_seeds)}
    outcomes = frozenset(outcome for fit in schedule.fits for outcome in fit.outcomes)
    return Plan("overlap", fields, outcomes, profile.margin, budget)


def _locked_code(root: Path) -> dict[str, str]:
    """All that decides a number. How jobs are run and how numbers are shown may be mended without an amendment."""
    files = code_files(root, FIT_MODULE, "controlarm.embeddings.reduction", "controlarm.studies.overlap.analysis")
    del files["src/controlarm/progress.py"]
    dispatch = (
        f"src/controlarm/{name}.py" for name in ("studies/overlap/schedule", "fits/run", "studies/overlap/fits")
    )
    return files | {path: sha256_file(root / path) for path in dispatch}


def registration_of(schedule: Schedule, root: Path) -> Registration | None:
    """The matching registration of a confirmatory schedule, which must have one."""
    if schedule.profile.purpose != "confirmatory":
        return None
    return require_match(root / "registration", plan_of(schedule, root))


def standing_of(schedule: Schedule, source: Source, profile_name: str, root: Path) -> dict[str, Any]:
    """The content of data/plan.json. An amendment to a sensitivity analysis touches that analysis alone."""
    registration = registration_of(schedule, root)
    touched = [key.split(".") for key in registration.changed_after_unblinding] if registration else []
    standing = "exploratory" if any(key[0] != "sensitivity" for key in touched) else schedule.profile.purpose
    return {
        "format_version": FORMAT_VERSION,
        "source": source.name,
        "profile": profile_name,
        "synthetic": source.synthetic,
        "evidence": "synthetic" if source.synthetic else standing,
        "standing": standing,
        "exploratory_contrasts": sorted({key[1] for key in touched if key[0] == "sensitivity"}),
        "settings": schedule.profile.model_dump(),
        "registration": registration.summary() if registration else None,
    }
