"""Whether somebody at this site could have seen results of a source."""

import json
from pathlib import Path

import yaml

from controlarm.fits.run import fit_store
from controlarm.jobs.store import stored_jobs
from controlarm.provenance.git import git, read_committed
from controlarm.registry.revisions import SCHEDULE, all_revisions


def visible_fits(root: Path, source: str) -> int:
    """The most results that one place holds: the site's store, a revision, or a commit, as a clone brings along."""
    counts = [sum(job.tags["source"] == source for job in stored_jobs(fit_store(root)))]
    counts += [len(each.outcomes) for each in all_revisions(root) if each.settings.get("source") == source]
    for commit in git(root, "log", "--all", "--full-history", "--format=%H", "--", SCHEDULE).split():
        if yaml.safe_load(read_committed(root, commit, "params.yaml") or "{}").get("source") == source:
            counts.append(len(json.loads(read_committed(root, commit, SCHEDULE) or "{}").get("outcomes", ())))
    return max(counts)
