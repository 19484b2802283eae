"""Earlier runs and registrations that git or the ledger know of. A clone brings these along, and no stored fit."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from controlarm.provenance.formats import read_json, write_json
from controlarm.provenance.git import read_committed, versions
from controlarm.provenance.hashes import sha256_json
from controlarm.provenance.site import lasting_folder, memory_folders, project_root
from controlarm.registry.completeness import values_in
from controlarm.registry.plan import Seen, flatten
from controlarm.registry.revisions import SCHEDULE, all_revisions, read_workspace


@dataclass(frozen=True)
class Run:
    """An earlier run, with its `source` and `profile` settings where they are known.

    Only the site that ran it knows its `topics` and validation `items`; see fits/seen.py.
    """

    description: str
    date: str
    study: str
    outcomes: frozenset[str]
    source: dict[str, Any] = field(default_factory=dict)
    profile: dict[str, Any] = field(default_factory=dict)
    topics: list[list[str]] | None = None
    items: frozenset[str] = frozenset()


def recorded_runs(folder: Path, study: str) -> list[Run]:
    """The runs of the study in `folder` that gave results: in the ledger, in any commit, and in the workspace."""
    folder = lasting_folder(folder)
    root = project_root(folder)
    runs = [
        Run(
            f"the revision {each.name}, from {each.date}",
            each.date,
            study,
            frozenset(each.outcomes),
            each.settings.get("data", {}),
            each.settings,
        )
        for each in all_revisions(root)
        if each.study == study
    ]
    for commit, date, _ in versions(folder, SCHEDULE):
        runs.append(
            _run_in(partial(read_committed, folder, commit), f"the run in commit {commit}, from {date}", date, study)
        )
    runs.append(_run_in(read_workspace(folder), f"the run in {SCHEDULE}", "", study))
    return [run for run in runs if run.outcomes]


def distinct(seen: list[Seen]) -> list[Seen]:
    """One run is often found in several places; the first mention stays."""
    kept: list[Seen] = []
    for item in seen:
        if not any(item.outcomes <= other.outcomes and item.doubtful <= other.doubtful for other in kept):
            kept.append(item)
    return kept


def _run_in(read: Callable[[str], bytes | None], description: str, date: str, study: str) -> Run:
    """Its settings are those that dvc.lock names, since params.yaml may have moved on to the next run."""

    values = partial(values_in, read)
    names = []
    for stage in values("dvc.lock").get("stages", {}).values():
        if any(output["path"] == SCHEDULE for output in stage.get("outs", [])):
            chosen = stage.get("params", {}).get("params.yaml", {})
            names = re.findall(r'"([^"]+)"', stage["cmd"]) or [chosen.get("source"), chosen.get("profile")]
    source, profile = (names[0], names[-1]) if names else (None, None)
    settings = values(f"conf/source/{source}.yaml") or values(f"../../conf/source/{source}.yaml")
    outcomes = frozenset(json.loads(read(SCHEDULE) or "{}").get("outcomes", ()))
    return Run(description, date, study, outcomes, settings, values(f"conf/profile/{profile}.yaml"))


def remember_use(folder: Path, record: dict[str, Any]) -> None:
    """Keep a lock or amendment that a run went by, so that deleting it before any commit does not undo it."""
    for place in memory_folders(folder, "registrations"):
        if not (path := place / f"{sha256_json(record)}.json").exists():
            write_json(path, record)


def removed_records(folder: Path, chain: list[dict[str, Any]]) -> Iterator[str]:
    """A sentence for each plan for the same data that was committed or run, and that `chain` leaves out.

    Later locks, and amendments made after unblinding, take nothing from the plan that came first.
    """
    folder, lock = lasting_folder(folder), chain[0]
    found = [read_json(path) for place in memory_folders(folder, "registrations") for path in place.glob("*.json")]
    for pattern in "registration/lock.json", "registration/amendment-*.json":
        found += [_record(read_committed(folder, commit, path)) for commit, _, path in versions(folder, pattern)]
    records, own = {sha256_json(record): record for record in found if record}, [*map(sha256_json, chain)]
    for digest, record in sorted(records.items(), key=lambda item: item[1]["date"]):
        if digest in own or record["study"] != lock["study"]:
            continue
        plan = f"of {record['date']} (plan {sha256_json(record['plan'])[:12]})"
        if record["previous"] in own and record["changes"] and not record["after_unblinding"]:
            yield f"An amendment {plan} has been removed."
        elif not record["previous"] and record["date"] <= lock["date"] and _data_of(record) & _data_of(chain[-1]):
            yield f"An earlier lock of these data, {plan}, has been removed."


def _record(content: bytes | None) -> dict[str, Any] | None:
    """None for a version that was damaged or edited, which no run would have accepted."""
    try:
        record = dict(json.loads(content or ""))
    except (ValueError, TypeError):
        return None
    record.pop("format_version", None)
    return record if record.pop("sha256", None) == sha256_json(record) else None


def _data_of(record: dict[str, Any]) -> set[str]:
    hashes = {value for key, value in flatten(record["plan"]).items() if key.endswith((".identity", "data.sha256"))}
    return hashes.union(record["outcomes"])
