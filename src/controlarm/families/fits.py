"""Run every crossing with every fit seed, and the category shifts of the crossings of new families."""

from pathlib import Path
from typing import Any

from controlarm.families.categories import read_categories
from controlarm.families.design import Design
from controlarm.families.layout import arrays_of, fit_name
from controlarm.families.panel import NEW
from controlarm.families.register import registration_of
from controlarm.families.seen import STUDY, outcomes_of
from controlarm.families.shifts import shifted_pairings
from controlarm.overlap.cleaned import CLEANED
from controlarm.overlap.pairings import Pairing, run_pairings
from controlarm.overlap.selection import read_selection
from controlarm.registry.attempts import record_run


def run_fits(design: Design, study: Path, attempt: int) -> list[dict[str, Any]]:
    """Fill data/fits and data/refits, and return the failures."""
    registration_of(design, study)
    data, profile = study / "data", design.profile
    selection, aligner = read_selection(data / "selection"), profile.aligner.model_dump()
    rows = selection.rows["train_x"], selection.rows[CLEANED]
    fits, of_new = {}, {}
    for seed in profile.fit_seeds:
        for crossing in design.panel.crossings:
            name = fit_name(crossing, seed)
            fits[name] = Pairing(arrays_of(data, crossing), aligner, seed, *rows)
            if crossing.role == NEW:
                of_new[name] = fits[name]
    refits = shifted_pairings(of_new, read_categories(data / "categories.json"), profile.shifts)
    reveals = sorted({outcome for member in design.panel.members for outcome in outcomes_of(member, selection)})
    tags = {"study": STUDY, "source": design.source.name, "profile": design.profile_name, "reveals": reveals}
    failures = run_pairings(fits, selection, data / "fits", tags, attempt)
    failures += run_pairings(refits, selection, data / "refits", tags, attempt)
    record_run(study, reveals, failures, attempt)
    return failures
