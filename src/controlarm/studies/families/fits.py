"""Run every crossing with every fit seed, and the category shifts of the crossings of new families."""

from pathlib import Path

from controlarm.fits.pairings import run_pairings
from controlarm.masks.selection import read_selection
from controlarm.registry.attempts import record_run
from controlarm.studies.families.design import Design
from controlarm.studies.families.register import standing_of
from controlarm.studies.families.schedule import schedule_of
from controlarm.studies.families.seen import STUDY, outcomes_of


def run_fits(design: Design, study: Path, attempt: int) -> None:
    """Fill data/fits and data/refits."""
    data = study / "data"
    selection = read_selection(data / "selection")
    fits, refits = schedule_of(design, selection, data)
    standing_of(design, study)
    reveals = sorted({outcome for member in design.panel.members for outcome in outcomes_of(member, selection)})
    tags = {"study": STUDY, "source": design.source.name, "profile": design.profile_name, "reveals": reveals}
    failures = run_pairings(fits, selection, data / "fits", tags, attempt)
    failures += run_pairings(refits, selection, data / "refits", tags, attempt)
    record_run(study, reveals, failures, attempt)
