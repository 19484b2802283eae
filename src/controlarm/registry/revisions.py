"""The ledger of revisions: one file each in revisions/, for git.

DVC hides its experiments after a later commit, and a clone does not bring them along. The ledger is ordinary files.
"""

import hashlib
import json
import re
import uuid
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import Any

from controlarm.provenance.atomic import write_bytes
from controlarm.provenance.formats import read_record, write_json
from controlarm.provenance.git import ask_git, read_committed, versions
from controlarm.provenance.site import site_folder
from controlarm.provenance.summary import SUMMARY
from controlarm.registry.completeness import Read, ran_to_the_end, values_in
from controlarm.registry.experiments import list_experiments

FORMAT_VERSION = 1
FOLDER = "revisions"
SCHEDULE = "metrics/schedule.json"
PARTIAL = "only some of its stages ran"


@dataclass(frozen=True)
class Revision:
    """`settings` is what went in; `outcomes` are the ids of its finished fits; `error` says why it did not finish."""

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


def settings_of(read: Read) -> dict[str, Any]:
    """Those of the study whose files `read` gives by relative path, from a folder or from a commit.

    They are params.yaml and the profile, the source as `data`, and by name in `conf` the other files that stages read.
    """
    params = {key: value for key, value in values_in(read, "params.yaml").items() if key != "revision"}
    source, profile = f"conf/source/{params.get('source')}.yaml", params.get("profile")
    data = values_in(read, source) or values_in(read, f"../../{source}")
    if profile == "auto":
        profile = "demo" if "world" in data else "confirmatory"
    pipeline = re.sub(r"\$\{(\w+)\}", lambda key: str(params.get(key[1])), str(values_in(read, "dvc.yaml")))
    paths = re.findall(r"'((?:\.\./)*conf/(?!source/|profile/|attempt)([^']+)\.yaml)'", pipeline)
    conf = {name.partition("/")[0]: values_in(read, path) for path, name in paths}
    settings = params | values_in(read, f"conf/profile/{profile}.yaml") | {"data": data, "conf": conf}
    return dict(json.loads(json.dumps(settings, default=str)))


def code_of(read: Read) -> dict[str, str]:
    """The MD5 of each stage's list of code. A commit lacks the lists, so there dvc.lock tells."""
    stages = values_in(read, "dvc.lock").get("stages", {}).values()
    found = {each["path"]: each.get("md5") for stage in stages for each in stage.get("deps", [])}
    paths = re.findall(r"data/code/\w+\.json", str(values_in(read, "dvc.yaml")))
    found |= {path: hashlib.md5(content).hexdigest() for path in paths if (content := read(path))}
    return {PurePosixPath(path).stem: found[path] for path in paths if path in found}


def with_results(revision: Revision, read: Read) -> Revision:
    summary, schedule = (json.loads(read(path) or "{}") for path in (SUMMARY, SCHEDULE))
    outcomes, failures = schedule.get("outcomes", []), schedule.get("failures", [])
    settings = settings_of(read) | {"code": code_of(read)}
    return replace(revision, settings=settings, summary=summary, outcomes=outcomes, failures=failures, error=None)


def read_workspace(root: Path) -> Read:
    return lambda path: (root / path).read_bytes() if (root / path).is_file() else None


def keep(root: Path, revision: Revision) -> Revision:
    record = {"format_version": FORMAT_VERSION, **asdict(revision)}
    write_json(_home(root) / FOLDER / f"{revision.name}-{revision.id}.json", record)
    return revision


def find_revision(root: Path, id: str) -> Revision | None:
    return next(map(_read, (_home(root) / FOLDER).glob(f"[!.]*-{id}.json")), None)


def all_revisions(root: Path) -> list[Revision]:
    """Every revision, oldest first. Experiments that the ledger lacks, such as pulled ones, enter it here."""
    root = _home(root)
    revisions = _ledger(root)
    known = {(revision.name, revision.baseline) for revision in revisions}
    for each in list_experiments(root):
        if (each.name, each.baseline) not in known:
            study = "overlap" if each.folder == root else each.folder.name
            revision = Revision(each.name, each.baseline, each.date, {}, {}, study=study, id=f"git-{each.commit[:8]}")
            revision = with_results(revision, each.read)
            if revision.status != "crashed" and not ran_to_the_end(each.read):
                revision = replace(revision, summary={"status": "partial"}, failures=[], error=PARTIAL)
            revisions.append(keep(root, revision))
    # Two sites may each have entered one experiment: the one that ran it knows more.
    ran = {(revision.name, revision.baseline) for revision in revisions if not revision.id.startswith("git-")}
    distinct = [each for each in revisions if not each.id.startswith("git-") or (each.name, each.baseline) not in ran]
    return sorted(distinct, key=lambda revision: (revision.date, revision.name))


def predecessor(revision: Revision, revisions: Sequence[Revision]) -> Revision | None:
    """The one that it supersedes, or else its study's last one before it."""
    earlier = [each for each in revisions[: revisions.index(revision)] if each.study == revision.study]
    return next((each for each in revisions if each.name == revision.supersedes), earlier[-1] if earlier else None)


def _home(root: Path) -> Path:
    return site_folder(root).parent


def _read(path: Path) -> Revision:
    return Revision(**read_record(path, FORMAT_VERSION))


def _ledger(root: Path) -> list[Revision]:
    """The workspace's records and all that git has had. Those that `dvc exp apply` took away are put back."""
    removed = ask_git(
        root, "diff", "--name-only", "--no-renames", "--relative", "--diff-filter=D", "-z", "HEAD", FOLDER
    )
    for name in (removed or b"").decode().split("\0")[:-1]:
        if not (root / name).exists():
            write_bytes(root / name, read_committed(root, "HEAD", name) or b"")
    paths = sorted((root / FOLDER).glob("[!.]*.json"))
    for name, commit in {name: commit for commit, _, name in versions(root, f"{FOLDER}/*.json")}.items():
        if root / name not in paths:
            paths.append(copy := site_folder(root) / FOLDER / f"{commit}-{PurePosixPath(name).name}")
            if not copy.exists():
                write_bytes(copy, read_committed(root, commit, name) or b"")
    return [_read(path) for path in paths]
