"""Which results somebody could have seen. That goes by the data and the question, never by seeds or settings.

A *topic* is what a run gives away, such as the overlap study's effect or one family of encoders. Git gets ids of each
topic on the data as a whole. The ids of single items may be private, so they stay at the site, where they also tell
a subsample of the same data.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from controlarm.errors import UserError
from controlarm.fits.choice import PAPER
from controlarm.fits.method import load_method
from controlarm.fits.run import fit_store
from controlarm.jobs.store import stored_jobs
from controlarm.masks.selection import Selection
from controlarm.provenance.formats import read_json, read_record, write_json
from controlarm.provenance.hashes import sha256_json
from controlarm.provenance.manifest import now
from controlarm.provenance.site import memory_folders, project_root
from controlarm.registry.completeness import values_in
from controlarm.registry.history import Run, distinct, recorded_runs
from controlarm.registry.plan import Seen
from controlarm.registry.revisions import read_workspace
from controlarm.registry.running import note_outcomes
from controlarm.sources.identity import read_identity, rows_of
from controlarm.sources.settings import Source
from controlarm.sources.world import World

FORMAT_VERSION = 1
BLIND = "a blind pilot"  # among the outcomes of a run that gives nothing away
MAIN_STUDY = "overlap"
CONTROLS = "controls"  # in place of a study: fits of the main study's controls alone, which still show its encoders

Topic = list[str]


@dataclass(frozen=True)
class Data:
    """The data of the study in `folder`: the source's `name` and `settings`, and a hash of its `rows`.

    `read_items` gives the ids of its test items. `smallest_arm` counts the training rows of that arm.
    """

    folder: Path
    name: str
    settings: dict[str, Any]
    rows: str
    read_items: Callable[[], Iterable[str]]
    smallest_arm: int = 0

    @classmethod
    def of(cls, folder: Path, source: Source, selection: Selection) -> "Data":
        return cls(
            folder,
            source.name,
            source.model_dump(mode="json", exclude_defaults=True),
            selection.row_identity_sha256,
            lambda: rows_of(read_identity(folder / "data/identity.parquet"), "validation")["item_id"],
            min((mask.audits["population"]["train_y_rows"] for mask in selection.masks), default=0),
        )

    @cached_property
    def items(self) -> frozenset[str]:
        """A generated world shares nothing with another, whatever their ids."""
        return frozenset(() if "world" in self.settings else self.read_items())

    def ids(self, topics: Iterable[Topic]) -> frozenset[str]:
        wholes = {self.rows, *_hashes(self.settings)}
        return frozenset(sha256_json([study, whole, *rest]) for study, *rest in topics for whole in wholes)

    def outcomes(self, topics: list[Topic]) -> list[str]:
        """What a run on these topics records. One on none is a blind pilot."""
        return sorted(self.ids(topics) or {BLIND, *self.ids([[BLIND]])})

    def has_rows_of(self, run: Run) -> bool:
        """Whether the run's metadata are these very files, so that its ids can be compared with ours."""
        return _hashes(run.source, ("metadata",)) == _hashes(self.settings, ("metadata",))


def note_run(data: Data, study: str, profile: str, topics: list[Topic]) -> list[str]:
    """Call this before the first fit, so that a run which is killed counts too. Returns the ids for its record."""
    outcomes = data.outcomes(topics)
    run = Run(f"{profile} on {data.name}", "", study, frozenset(), data.settings, {}, topics)
    record = asdict(run) | {"outcomes": outcomes, "items": sorted(data.items)}
    for folder in memory_folders(data.folder, "runs"):
        if not (path := folder / f"{sha256_json(record)}.json").exists():
            dated = {"date": now(), "description": f"the run of {run.description}, from {now()}"}
            write_json(path, {"format_version": FORMAT_VERSION, **record, **dated}, indent=None)
    note_outcomes(outcomes)
    return outcomes


def runs_seen(data: Data, study: str, topics: list[Topic], shows: Callable[[Run], list[Topic]]) -> list[Seen]:
    """For a plan on `topics`. `shows` gives the known topics of a run of this study or of the main one."""
    runs, seen = earlier_runs(data.folder, study), []
    noted = [run.outcomes for run in runs if run.topics is not None]
    for run in (run for run in runs if run.topics is not None or run.outcomes not in noted):
        shown = [] if run.study == study and _is_blind(run, data.smallest_arm) else shows(run)
        same = _hashes(run.source) & _hashes(data.settings) or run.items & data.items
        unknown = not (
            same or run.topics is not None or "world" in data.settings or run.source.get("world") is not None
        )
        if run.study == study or shown:
            outcomes = run.outcomes | data.ids(shown if same else [])
            doubtful = unknown and any(topic in topics for topic in shown)
            seen.append(Seen(run.description, outcomes, doubtful, run.date))
    return distinct(seen)


def earlier_runs(folder: Path, study: str) -> list[Run]:
    """Those of this study and of the main one: first as this site knows them, then as the ledger and git do."""
    root = project_root(folder)
    paths = {path.name: path for place in memory_folders(folder, "runs") for path in place.glob("*.json")}
    notes = [read_record(path, FORMAT_VERSION) for path in paths.values()]
    runs = [
        replace(Run(**note), outcomes=frozenset(note["outcomes"]), items=frozenset(note["items"])) for note in notes
    ]
    runs = [*sorted(runs, key=lambda run: run.date), *_runs_of_version_1(root), *recorded_runs(folder, study)]
    runs += recorded_runs(root, MAIN_STUDY) if study != MAIN_STUDY else []
    return [run for run in runs if run.study in (study, MAIN_STUDY) or (run.study == CONTROLS and study != MAIN_STUDY)]


def visible_runs(root: Path, source: dict[str, Any]) -> int:
    """How many records there are of runs of the main study on this source, pilots included."""
    own = _hashes(source)
    return len({run.outcomes for run in earlier_runs(root, MAIN_STUDY) if _hashes(run.source) & own})


def _hashes(source: dict[str, Any], kinds: tuple[str, ...] = ("metadata", "embeddings")) -> set[str]:
    if (world := source.get("world")) is not None:
        return {sha256_json({key: value for key, value in world.items() if value != getattr(World, key, None)})}
    files = [file for kind in kinds for file in (source.get(kind) or {}).values()]
    return {file["sha256"] for file in (*files, *(source.get("sets") or {}).get("test", ()))}


def _is_blind(run: Run, smallest_arm: int) -> bool:
    """Release 0.1.0 did not hold its pilots to the rule, so theirs are judged by their settings."""
    cap = (run.profile.get("caps") or {}).get("train")
    if BLIND in run.outcomes or run.profile.get("purpose") != "pilot" or not cap or "methods" in run.profile:
        return BLIND in run.outcomes
    try:
        reduced = load_method(PAPER, run.profile.get("aligner", {}), Path()).traits(cap, cap).reduced
    except UserError:
        return False
    return reduced and 2 * cap <= smallest_arm


def _runs_of_version_1(root: Path) -> Iterator[Run]:
    """Release 0.1.0 kept no notes, but its stored fits name their source and profile."""
    groups = defaultdict(list)
    for job in stored_jobs(fit_store(root)):
        if "outcome" in (details := read_json(job.folder / "fit.json")):
            groups[job.tags.get("study", MAIN_STUDY), job.tags["profile"], job.tags["source"]].append((job, details))
    for (study, profile, source), fits in groups.items():
        first, folder = fits[0][0], root if study == MAIN_STUDY else root / "studies" / study
        paths = root / f"conf/source/{source}.yaml", folder / f"conf/profile/{profile}.yaml"
        settings, of_profile = (values_in(read_workspace(path.parent), path.name) for path in paths)
        outcomes = frozenset(each for job, details in fits for each in job.tags.get("reveals") or [details["outcome"]])
        run = Run(
            f"{len(fits)} stored fits of {profile} on {source}, from {first.finished}", first.finished, study, outcomes
        )
        caps = {"caps": {"train": max(details["train_y_rows"] for _, details in fits)}}
        yield replace(run, source=first.tags.get("data", settings), profile=of_profile | caps)
