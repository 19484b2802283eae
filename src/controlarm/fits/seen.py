"""The results that somebody at this site could have seen."""

from collections import defaultdict
from pathlib import Path

from controlarm.fits.run import fit_store
from controlarm.jobs.store import StoredJob, stored_jobs
from controlarm.provenance.formats import read_json
from controlarm.provenance.site import project_root
from controlarm.registry.history import with_recorded_runs
from controlarm.registry.plan import Seen
from controlarm.registry.revisions import all_revisions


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
        fits = {_outcome_of(job) for job in jobs}
        outcomes = {outcome for job in jobs for outcome in job.tags["reveals"]} if study else fits
        description = f"{len(fits)} stored fits of {profile} on {source}, from {jobs[0].finished}"
        seen.append(Seen(description, frozenset(outcomes)))
    for revision in all_revisions(root):
        if study in (None, revision.study) and revision.outcomes:
            what = " on ".join(str(revision.settings[key]) for key in ("profile", "source") if key in revision.settings)
            description = f"the revision {revision.name}, {what}, from {revision.date}"
            seen.append(Seen(description, frozenset(revision.outcomes)))
    return with_recorded_runs(folder, seen)


def _outcome_of(job: StoredJob) -> str:
    return str(read_json(job.folder / "fit.json")["outcome"])
