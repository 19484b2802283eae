"""Fits of any pair of encoders on one selection, scored on its clean queries: what the further studies run.

A folder of them has index.json, and for each finished fit the files that studies/overlap/results.py describes.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from controlarm.fits.run import copy_fit, failures_of, outcome_id, run_tasks
from controlarm.fits.task import Task
from controlarm.masks.selection import RowNumbers, Selection, check_files
from controlarm.provenance.formats import read_npz, read_record, write_json
from controlarm.provenance.hashes import sha256_file
from controlarm.registry.attempts import failed_attempt
from controlarm.retrieval.metrics import foscttm, summarise
from controlarm.sources.roles import ROLES, Role

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Pairing:
    """One fit to run. `arrays` are .npy files of unit rows, by their paths from the study's folder."""

    arrays: Mapping[Role, Path]
    aligner: dict[str, Any]
    seed: int
    x_rows: RowNumbers
    y_rows: RowNumbers


@dataclass(frozen=True)
class PairingFit:
    """A fit in `folder`. A failed one has an `error` and no files."""

    name: str
    arrays: Mapping[Role, Path]
    aligner: dict[str, Any]
    seed: int
    error: str | None
    folder: Path

    def ranks(self) -> dict[str, NDArray[np.int32]]:
        """`query`, `higher` and `tied`, as retrieval/metrics.py takes them."""
        return read_npz(self.folder / "ranks.npz")

    def foscttm(self, selection: Selection) -> NDArray[np.float64]:
        """For each clean query, against the whole gallery."""
        ranks = self.ranks()
        return foscttm(ranks["higher"], ranks["tied"], len(selection.queries["gallery"]))

    def metrics(self, selection: Selection) -> dict[str, float | None]:
        """The means of retrieval/metrics.py, which are None for a failed fit."""
        ranks: Mapping[str, Any] = {"higher": [], "tied": []} if self.error else self.ranks()
        return summarise(ranks["higher"], ranks["tied"], len(selection.queries["gallery"]))


def run_pairings(
    pairings: Mapping[str, Pairing], selection: Selection, folder: Path, tags: Mapping[str, Any], attempt: int = 0
) -> list[dict[str, Any]]:
    """Fill `folder`, and return the failures with their logs. Names are paths; stored fits are reused.

    `tags` stay with the stored fits: `study`, `source`, `profile`, and `reveals`, the ids of the study's planned
    outcomes that these fits make visible.
    """
    hashes = {path: sha256_file(path) for path in {path for each in pairings.values() for path in each.arrays.values()}}
    queries, clean_gallery = selection.queries["clean"], selection.queries["clean_gallery"]
    tasks = {}
    # A worker keeps its latest images and their clustering, so the fits that share those run in a row.
    for name, each in sorted(pairings.items(), key=lambda item: _image_bank(item[1])):
        arrays = [hashes[each.arrays[role]] for role in ROLES]
        outcome = outcome_id(arrays, each.aligner, each.x_rows, each.y_rows, each.seed)
        tasks[name] = Task(
            outcome, each.aligner, each.seed, each.x_rows, each.y_rows, queries, clean_gallery, False, *arrays
        )
    files = {digest: path for path, digest in hashes.items()}
    outcomes = run_tasks(tasks, files, {digest: digest for digest in files}, tags)

    entries = []
    for name, each in pairings.items():
        paths = {role: each.arrays[role].as_posix() for role in ROLES}
        entry = {"name": name, "arrays": paths, "aligner": each.aligner, "seed": each.seed}
        ran = outcomes[name]
        entries.append(entry | {"platform": ran.platform, "error": ran.error, "files": copy_fit(ran, folder / name)})
    failures = failures_of({name: outcomes[name] for name in pairings})
    index = {"format_version": FORMAT_VERSION, **failed_attempt(failures, attempt), "pairings": entries}
    write_json(folder / "index.json", index)
    return failures


def _image_bank(pairing: Pairing) -> tuple[int, Path, bytes]:
    return pairing.seed, pairing.arrays["train_x"], pairing.x_rows.tobytes()


def load_pairings(folder: Path) -> dict[str, PairingFit]:
    fits = {}
    for entry in read_record(folder / "index.json", FORMAT_VERSION)["pairings"]:
        name, arrays = entry["name"], {role: Path(path) for role, path in entry["arrays"].items()}
        check_files(folder / name, entry["files"], "fit")
        fits[name] = PairingFit(name, arrays, entry["aligner"], entry["seed"], entry["error"], folder / name)
    return fits
