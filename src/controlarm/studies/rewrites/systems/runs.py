"""The list of what can produce outputs. A system has one run, or one for each training seed."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from controlarm.provenance.formats import read_record, write_json
from controlarm.studies.rewrites import layout

FORMAT_VERSION = 1
B0, B1 = "B0", "B1"
UNSEEN = "-unseen"
ORIGINAL = "original"  # as a condition that people rate
RESERVED = {B0, B1, B1 + UNSEEN, ORIGINAL}
INDEX = layout.SYSTEMS / "runs.json"


@dataclass(frozen=True)
class Run:
    """`sha256` settles the run's outputs. One `without_variant` never saw the held-out variant, and is exploratory."""

    system: str
    kind: Literal["identity", "phrases", "outside", "prompted", "trained"]
    description: str
    sha256: str
    seed: int = 0
    without_variant: bool = False
    reference: str | None = None
    record: dict[str, Any] = field(default_factory=dict)

    @property
    def folder(self) -> Path:
        return layout.SYSTEMS / self.sha256[:16]


def write_runs(runs: list[Run]) -> None:
    write_json(INDEX, {"format_version": FORMAT_VERSION, "runs": [asdict(run) for run in runs]})


def load_runs(folder: Path = Path()) -> list[Run]:
    return [Run(**run) for run in read_record(layout.made(folder / INDEX), FORMAT_VERSION)["runs"]]
