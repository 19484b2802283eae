"""The results that somebody at this site could have seen."""

import json
from collections import defaultdict
from pathlib import Path

import yaml

from controlarm.fits.run import fit_store
from controlarm.jobs.store import StoredJob, stored_jobs
from controlarm.provenance.formats import read_json
from controlarm.provenance.git import read_committed, versions
from controlarm.provenance.site import project_root
from controlarm.registry.history import with_recorded_runs
from controlarm.registry.plan import Seen
from controlarm.registry.revisions import SCHEDULE, all_revisions


def outcomes_revealed(folder: Path, study: str | None = None) -> list[Seen]:
    """By the fits in this site's store, by any revision, and by any run in `folder` that git knows.

    A further `study` asks what its own fits reveal. Without one, each fit reveals itself, whichever study ran it.
    """
    root, runs = project_root(folder), defaultdict(list)
    for job in stored_jobs(fit_store(root)):
        if study in (None, job.tags.get("study")):
            runs[job.tags["profile"], job.tags["source"]].append(job)
    seen = []
    for (profile, source), jobs in runs.items():
        outcomes = {outcome for job in jobs for outcome in job.tags.get("reveals") or [_outcome_of(job)]}
        seen.append(
            Seen(f"{len(jobs)} stored fits of {profile} on {source}, from {jobs[0].finished}", frozenset(outcomes))
        )
    for revision in all_revisions(root):
        if study in (None, revision.study) and revision.outcomes:
            what = " on ".join(str(revision.settings[key]) for key in ("profile", "source") if key in revision.settings)
            description = f"the revision {revision.name}, {what}, from {revision.date}"
            seen.append(Seen(description, frozenset(revision.outcomes)))
    return with_recorded_runs(folder, seen)


def _outcome_of(job: StoredJob) -> str:
    return str(read_json(job.folder / "fit.json").get("outcome"))


def visible_fits(root: Path, source: str) -> int:
    """The most results that one place holds: the site's store, a revision, or a commit, as a clone brings along."""
    counts = [sum(job.tags["source"] == source for job in stored_jobs(fit_store(root)))]
    counts += [len(each.outcomes) for each in all_revisions(root) if each.settings.get("source") == source]
    for commit, _, path in versions(root, SCHEDULE):
        if yaml.safe_load(read_committed(root, commit, "params.yaml") or "{}").get("source") == source:
            counts.append(len(json.loads(read_committed(root, commit, path) or "{}").get("outcomes", ())))
    return max(counts)
