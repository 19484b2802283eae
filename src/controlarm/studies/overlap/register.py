"""What `controlarm lock` and `controlarm amend` ask of a study. Each study has a module with these three names."""

from pathlib import Path

from controlarm.fits.seen import outcomes_revealed
from controlarm.registry.lock import require_confirmatory
from controlarm.registry.plan import Plan, Seen
from controlarm.studies.overlap.params import load_params
from controlarm.studies.overlap.plan import plan_of
from controlarm.studies.overlap.profile import load_profile
from controlarm.studies.overlap.schedule import load_schedule

STAGES_BEFORE_LOCK = ("select", "embeddings")


def current_plan(root: Path) -> Plan:
    name = load_params(root).profile
    profile = load_profile(name, root)
    require_confirmatory(name, profile.purpose)
    return plan_of(load_schedule(root / "data", profile), root)


def outcomes_seen(root: Path) -> list[Seen]:
    return outcomes_revealed(root)
