"""What `controlarm lock` and `controlarm amend` ask of a study. Each study has a module with these three names."""

from collections import defaultdict
from pathlib import Path

from controlarm.jobs.store import stored_jobs
from controlarm.overlap.params import load_params
from controlarm.overlap.profile import load_profile
from controlarm.overlap.registration import plan_of
from controlarm.overlap.run import fit_store
from controlarm.overlap.schedule import load_schedule
from controlarm.provenance.formats import read_json
from controlarm.registry.history import with_recorded_runs
from controlarm.registry.lock import require_confirmatory
from controlarm.registry.plan import Plan, Seen
from controlarm.registry.revisions import all_revisions

STAGES_BEFORE_LOCK = ("select", "embeddings")


def current_plan(root: Path) -> Plan:
    name = load_params(root).profile
    profile = load_profile(name, root)
    require_confirmatory(name, profile.purpose)
    return plan_of(load_schedule(root / "data", profile), root)


def outcomes_seen(root: Path) -> list[Seen]:
    """The fits in this site's store, in any revision, and in any run that git knows."""
    stored = defaultdict(list)
    for job in stored_jobs(fit_store(root)):
        stored[job.tags["profile"], job.tags["source"]].append(job)
    seen = []
    for (profile, source), jobs in stored.items():
        outcomes = frozenset(read_json(job.folder / "fit.json")["outcome"] for job in jobs)
        seen.append(Seen(f"{len(outcomes)} stored fits of {profile} on {source}, from {jobs[0].finished}", outcomes))
    for revision in all_revisions(root):
        if revision.outcomes:
            what = f"{revision.settings.get('profile')} on {revision.settings.get('source')}"
            seen.append(
                Seen(f"the revision {revision.name}, {what}, from {revision.date}", frozenset(revision.outcomes))
            )
    return with_recorded_runs(root, seen)
