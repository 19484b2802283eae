"""The ledger of revisions: one file each in revisions/, for git.

DVC hides its experiments after a later commit, and a clone does not bring them along. The ledger is ordinary files.
"""

import json
import uuid
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import yaml

from controlarm.provenance.formats import read_record, write_json
from controlarm.provenance.site import site_folder
from controlarm.provenance.summary import SUMMARY
from controlarm.registry.completeness import ran_to_the_end
from controlarm.registry.experiments import list_experiments

FORMAT_VERSION = 1
SCHEDULE = "metrics/schedule.json"
PARTIAL = "only some of its stages ran"
ID_VARIABLE = "CONTROLARM_REVISION_ID"


@dataclass(frozen=True)
class Revision:
    """`settings` is what went in; `outcomes` are the ids of its finished fits; `error` says why it crashed."""

    name: str
    baseline: str
    date: str
    settings: dict[str, Any]
    summary: dict[str, Any]
    outcomes: list[str] = field(default_factory=list)
    failures: list[dict[str, str]] = field(default_factory=list)
    error: str | None = None
    study: str = "overlap"
    supersedes: str | None = None
    reason: str | None = None
    id: str = field(default_factory=lambda: uuid.uuid4().hex[:8])

    @property
    def status(self) -> str:
        return str(self.summary.get("status", "crashed"))


def describe(name: str, baseline: str, date: str, read: Callable[[str], bytes | None]) -> Revision:
    """The revision whose files `read` gives by relative path, from a folder or from a commit."""

    def settings_in(path: str) -> dict[str, Any]:
        try:
            values = yaml.safe_load(read(path) or "")
        except yaml.YAMLError:
            return {}  # a run that crashed on this very file is still recorded
        return json.loads(json.dumps(values, default=str)) if isinstance(values, dict) else {}

    settings = settings_in("params.yaml")
    settings.pop("revision", None)
    settings |= settings_in(f"conf/profile/{settings.get('profile')}.yaml")
    settings["data"] = settings_in(f"conf/source/{settings.get('source')}.yaml")
    settings["code"] = {
        Path(dependency["path"]).stem: dependency.get("md5")
        for stage in settings_in("dvc.lock").get("stages", {}).values()
        for dependency in stage.get("deps", [])
        if dependency["path"].startswith("data/code/") and dependency["path"] != "data/code/record.json"
    }
    summary, schedule = (json.loads(read(path) or "{}") for path in (SUMMARY, SCHEDULE))
    return Revision(name, baseline, date, settings, summary, schedule.get("outcomes", []), schedule.get("failures", []))


def read_workspace(root: Path) -> Callable[[str], bytes | None]:
    return lambda path: (root / path).read_bytes() if (root / path).is_file() else None


def keep(root: Path, revision: Revision) -> Revision:
    """Write a revision. With the id of an entry that `controlarm run` opened, it completes that entry."""
    for entry in _ledger(root):
        if entry.id == revision.id:
            revision = replace(revision, date=entry.date, supersedes=entry.supersedes, reason=entry.reason)
    write_json(
        _folder(root) / f"{revision.name}-{revision.id}.json", {"format_version": FORMAT_VERSION, **asdict(revision)}
    )
    return revision


def all_revisions(root: Path) -> list[Revision]:
    """Every revision, oldest first. Experiments that the ledger lacks, such as pulled ones, enter it here."""
    revisions = _ledger(root)
    known = {(revision.name, revision.baseline) for revision in revisions}
    for experiment in list_experiments(root):
        if (experiment.name, experiment.baseline) not in known:
            revision = describe(experiment.name, experiment.baseline, experiment.date, experiment.read)
            if experiment.folder != root:
                revision = replace(revision, study=experiment.folder.name)
            if revision.status != "crashed" and not ran_to_the_end(experiment.read):
                revision = replace(revision, summary={"status": "partial"}, failures=[], error=PARTIAL)
            revisions.append(keep(root, replace(revision, id=f"git-{experiment.commit[:8]}")))
    # Two sites may each have entered one experiment: the one that ran it knows more.
    ran = {(revision.name, revision.baseline) for revision in revisions if not revision.id.startswith("git-")}
    distinct = [each for each in revisions if not each.id.startswith("git-") or (each.name, each.baseline) not in ran]
    return sorted(distinct, key=lambda revision: (revision.date, revision.name))


def _folder(root: Path) -> Path:
    return site_folder(root).parent / "revisions"


def _ledger(root: Path) -> list[Revision]:
    return [Revision(**read_record(path, FORMAT_VERSION)) for path in sorted(_folder(root).glob("[!.]*.json"))]
