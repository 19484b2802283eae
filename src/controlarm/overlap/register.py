"""What `controlarm lock` and `controlarm amend` ask of a study. Each study has a module with these three names."""

from pathlib import Path

from controlarm.overlap.params import load_params
from controlarm.overlap.profile import load_profile
from controlarm.overlap.registration import plan_of
from controlarm.overlap.schedule import load_schedule
from controlarm.overlap.seen import outcomes_revealed
from controlarm.registry.lock import require_confirmatory
from controlarm.registry.plan import Plan, Seen

STAGES_BEFORE_LOCK = ("select", "embeddings")


def current_plan(root: Path) -> Plan:
    name = load_params(root).profile
    profile = load_profile(name, root)
    require_confirmatory(name, profile.purpose)
    return plan_of(load_schedule(root / "data", profile), root)


def outcomes_seen(root: Path) -> list[Seen]:
    return outcomes_revealed(root)
