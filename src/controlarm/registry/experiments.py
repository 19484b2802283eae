"""DVC's experiments, which are git commits under refs/exps/<baseline commit>/<name>."""

import tempfile
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from controlarm.provenance.git import author, git, read_committed


@dataclass(frozen=True)
class Experiment:
    root: Path
    name: str
    baseline: str
    commit: str
    date: str

    @cached_property
    def folder(self) -> Path:
        """The study that it ran: a further one, if it changed that study's lock and not the main one's."""
        locks = git(self.root, "diff", "--name-only", "--relative", self.baseline, self.commit, "--", "*dvc.lock")
        return self.root / Path(min(locks.splitlines(), key=len, default="dvc.lock")).parent

    def read(self, path: str) -> bytes | None:
        return read_committed(self.folder, self.commit, path)


def list_experiments(root: Path) -> list[Experiment]:
    fields = "--format=%(refname:lstrip=2) %(objectname) %(committerdate:unix)"
    experiments = []
    for line in git(root, "for-each-ref", fields, "refs/exps/??/*/*").splitlines():
        ref, commit, seconds = line.split()
        first, rest, name = ref.split("/")
        date = datetime.fromtimestamp(int(seconds), UTC).isoformat()
        experiments.append(Experiment(root, name, first + rest, commit, date))
    return experiments


def add_experiment(root: Path, name: str, baseline: str, files: dict[str, str]) -> None:
    """Record the tracked files, with `files` over them, as an experiment.

    `dvc exp save` would also mark partial and stale outputs as up to date.
    """
    with tempfile.TemporaryDirectory() as scratch:
        index = str(Path(scratch, "index"))
        git(root, "read-tree", baseline, GIT_INDEX_FILE=index)
        git(root, "add", "--update", GIT_INDEX_FILE=index)
        prefix = git(root, "rev-parse", "--show-prefix")
        for path, text in files.items():
            blob = git(root, "hash-object", "-w", "--stdin", stdin=text)
            git(root, "update-index", "--add", "--cacheinfo", f"100644,{blob},{prefix}{path}", GIT_INDEX_FILE=index)
        tree = git(root, "write-tree", GIT_INDEX_FILE=index)
    commit = git(root, "commit-tree", tree, "-p", baseline, "-m", f"Record the crash of {name}", **author(root))
    git(root, "update-ref", f"refs/exps/{baseline[:2]}/{baseline[2:]}/{name}", commit)
