"""Runs that this site has no stored fits of, but that git knows: a clone brings their results along."""

import json
from pathlib import Path

from controlarm.provenance.git import read_committed, versions
from controlarm.registry.plan import Seen
from controlarm.registry.revisions import SCHEDULE, read_workspace


def with_recorded_runs(study: Path, seen: list[Seen]) -> list[Seen]:
    """`seen`, and each further run in any commit or in the workspace. DVC deletes the workspace's record at a rerun."""
    runs = {
        f"the run in commit {commit}, from {date}": read_committed(study, commit, path)
        for commit, date, path in versions(study, SCHEDULE)
    }
    runs[f"the run in {SCHEDULE}"] = read_workspace(study)(SCHEDULE)
    seen = list(seen)
    for description, record in runs.items():
        outcomes = frozenset(json.loads(record or "{}").get("outcomes", ()))
        if outcomes.difference(*(item.outcomes for item in seen)):
            seen.append(Seen(description, outcomes))
    return seen
