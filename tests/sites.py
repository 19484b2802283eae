"""A site reduced to what decides a label: git, settings, and the records that a run leaves. No DVC, and no fits."""

from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import polars as pl
import yaml

from controlarm.fits.seen import Data, note_run, runs_seen
from controlarm.provenance.atomic import write_text
from controlarm.provenance.formats import write_json
from controlarm.provenance.git import author, git
from controlarm.provenance.hashes import sha256_json
from controlarm.registry.lock import amend, lock
from controlarm.registry.plan import Plan
from controlarm.registry.study import Study, label_of
from controlarm.sources.identity import build_identity, write_identity
from controlarm.sources.settings import Source

TOPICS = [["overlap"]]
ITEMS = range(100)


@dataclass(frozen=True)
class Site:
    root: Path

    def git(self, *arguments, **environment):
        return git(self.root, *arguments, **author(self.root), **environment)

    def commit(self, **environment):
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message", "Work", **environment)

    def clone(self, *options):
        target = self.root.with_name(f"{self.root.name}-clone")
        self.git("clone", *options, self.root.as_uri(), str(target))
        return Site(target)

    def data(self, items=ITEMS, folder="", saved="", **more):
        """A source whose validation items have these numbers. `saved` gives the same rows other bytes."""
        ids, digest = [f"item {number}" for number in items], sha256_json(list(items))
        split = pl.DataFrame({"item_id": ids, "source": ids, "known": True, "category": "a", "length": 1.0})
        identity = build_identity(dict.fromkeys(["train_x", "train_y", "validation"], split))
        write_identity(identity, self.root / folder / "data/identity.parquet")
        pinned = {"path": "table.csv", "sha256": sha256_json([digest, saved])}
        metadata = dict.fromkeys(["train_x", "train_y", "validation"], pinned)
        source = Source(name=digest[:8], layout="tables", metadata=metadata, **more)
        masks = [SimpleNamespace(audits={"population": {"train_y_rows": 1000}})]
        return Data.of(self.root / folder, source, SimpleNamespace(row_identity_sha256=digest, masks=masks))

    def run(self, data, topics=TOPICS, study="overlap"):
        self.record(data, note_run(data, study, "mine", topics), {"purpose": "exploratory" if topics else "pilot"})

    def record(self, data, outcomes, profile):
        stage = {"cmd": f'fit "{data.name}" "mine"', "outs": [{"path": "metrics/schedule.json"}]}
        write_text(data.folder / "dvc.lock", yaml.safe_dump({"stages": {"fit": stage}}))
        write_text(self.root / f"conf/source/{data.name}.yaml", yaml.safe_dump(data.settings))
        write_text(data.folder / "conf/profile/mine.yaml", yaml.safe_dump(profile))
        write_json(data.folder / "metrics/schedule.json", {"format_version": 1, "outcomes": outcomes})

    def register(self, data, amending=False, **fields):
        """The caveats that a run would then have."""
        plan = Plan("overlap", {"rows": {"identity": data.rows}, **fields}, data.ids(TOPICS))
        seen = runs_seen(data, "overlap", TOPICS, lambda _: TOPICS)
        (amend if amending else lock)(self.root / "registration", plan, seen, "a reason")
        return self.caveats(data, **fields)

    def caveats(self, data, **fields):
        plan = Plan("overlap", {"rows": {"identity": data.rows}, **fields}, frozenset())
        study = Study("overlap", (), None, lambda _: runs_seen(data, "overlap", TOPICS, lambda _: TOPICS), shown=None)
        label = label_of(study, self.root, "confirmatory", False, lambda: plan)
        assert label.evidence == ("exploratory" if label.registration["caveats"] else "confirmatory")
        return " ".join(label.registration["caveats"])


def new_site(root):
    write_text(root / ".dvc/config", "")
    write_text(root / ".gitignore", ".controlarm/\ndata/\n")
    git(root, "init")
    Site(root).commit()
    return Site(root)
