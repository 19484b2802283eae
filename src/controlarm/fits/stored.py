"""A folder of fits, in any study. Its index.json lists every scheduled fit, and a finished one has a folder with:

- rows.npz: the `train_x` and `train_y` rows that it saw;
- fit.json: their counts, the method's `notes`, the name of the `model` file if there is one, and for an aligner the
  `cka` of the paired validation rows (the same for all fits);
- from an aligner, ranks.npz: for each validation row in `query`, the gallery items `higher` than its partner and
  `tied` with it, and `clean_higher` and `clean_tied`, which count the items of the clean gallery alone;
- from any other method, scores.npz: the `score` of each validation row in `query`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from controlarm.errors import UserError
from controlarm.fits.choice import PAPER
from controlarm.masks.selection import Selection, check_files
from controlarm.provenance.formats import read_json, read_npz, read_record
from controlarm.provenance.hashes import sha256_file
from controlarm.retrieval.metrics import foscttm, summarise
from controlarm.sources.reduced import ROWS
from controlarm.sources.roles import ROLES

FORMAT_VERSION = 2
OWN_ARRAYS = {role: Path("data/embeddings", role, ROWS) for role in ROLES}


@dataclass(frozen=True)
class StoredFit:
    """A failed fit has an `error` and no `files`. Fits whose `platform` differs must not be contrasted."""

    folder: Path
    name: str
    method: str
    settings: dict[str, Any]
    fit_seed: int
    arrays: dict[str, str]
    platform: dict[str, Any]
    error: str | None
    files: dict[str, str]
    key: str | None = None
    labels: dict[str, Any] = field(default_factory=dict)

    def read(self, name: str) -> dict[str, Any]:
        check_files(self.folder, {name: self.files[name]}, "fit")
        return read_json(self.folder / name) if name.endswith(".json") else read_npz(self.folder / name)

    def details(self) -> dict[str, Any]:
        details = self.read("fit.json")
        return (
            details if "notes" in details else details | {"notes": details["aligner"], "model": "map.npz"}
        )  # format 1

    def model(self) -> dict[str, Any]:
        return self.read(self.details()["model"])

    def foscttm(self, selection: Selection) -> NDArray[np.float64]:
        """For each clean query, against the whole gallery."""
        ranks = self.read("ranks.npz")
        scores = foscttm(ranks["higher"], ranks["tied"], len(selection.queries["gallery"]))
        return scores[np.searchsorted(ranks["query"], selection.queries["clean"])]

    def metrics(self, selection: Selection) -> dict[str, float | None]:
        """The means of retrieval/metrics.py over the ranked queries, which are None for a failed fit."""
        ranks = {"higher": [], "tied": []} if self.error else self.read("ranks.npz")
        return summarise(ranks["higher"], ranks["tied"], len(selection.queries["gallery"]))


class _Attempt(Protocol):
    @property
    def error(self) -> str | None: ...


_Fit = TypeVar("_Fit", bound=_Attempt, covariant=True)


class _Scheduling(Protocol[_Fit]):
    @property
    def scheduled(self) -> Sequence[_Fit]: ...


class WithFailures:
    """For whatever lists its `scheduled` fits."""

    @property
    def failed(self: _Scheduling[_Fit]) -> list[_Fit]:
        return [fit for fit in self.scheduled if fit.error]


@dataclass(frozen=True)
class Index:
    """`checks` are a pilot's checks of itself, each with `name`, `passed` and `detail`."""

    fits: dict[str, StoredFit]
    checks: list[dict[str, Any]]
    source: str | None


def selection_sha256(folder: Path) -> str:
    return sha256_file(folder.with_name("selection") / "selection.json")


def read_index(folder: Path) -> Index:
    """`folder` lies beside the selection that its fits were made from."""
    index = read_record(folder / "index.json", FORMAT_VERSION, {1: lambda old: _from_version_1(old, folder)})
    if index.get("selection_sha256") not in (None, selection_sha256(folder)):
        raise UserError(f"{folder} was made from other rows than {folder.with_name('selection')}; run `dvc repro`")
    fits = {entry["name"]: StoredFit(folder / entry["name"], **entry) for entry in index["fits"]}
    return Index(fits, index.get("checks", []), index.get("source"))


def _from_version_1(index: dict[str, Any], folder: Path) -> dict[str, Any]:
    """It knew one method, and had one shape for the overlap study and another for the further ones."""
    fits = []
    for old in index.get("pairings") or index.get("fits", []):
        entry = {key: old[key] for key in ("name", "platform", "error", "files")} | {"method": PAPER}
        if "pairings" in index:
            entry |= {"settings": old["aligner"], "fit_seed": old["seed"], "arrays": old["arrays"]}
        else:
            manifest = folder.with_name("records") / f"{old['name']}.json"
            entry |= {
                "settings": read_json(manifest)["aligner"] if manifest.exists() else {},
                "fit_seed": old["fit_seed"],
                "arrays": {role: path.as_posix() for role, path in OWN_ARRAYS.items()},
                "labels": {key: old[key] for key in ("mask", "arm", "diagnostic_only", "selection_seed")},
            }
        fits.append(entry)
    return index | {"fits": fits}
