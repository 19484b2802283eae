"""Check a user's files and pin them, so that a fault shows now and not halfway through a run."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from controlarm.errors import UserError
from controlarm.provenance.pins import check_place
from controlarm.provenance.site import project_root
from controlarm.studies.rewrites import layout
from controlarm.studies.rewrites.analysis.contamination import has_text
from controlarm.studies.rewrites.analysis.spend import spend_table
from controlarm.studies.rewrites.attached import FILE, attach
from controlarm.studies.rewrites.corpus.add import add_source
from controlarm.studies.rewrites.corpus.source import load_source
from controlarm.studies.rewrites.frames import read_tables
from controlarm.studies.rewrites.params import load_params
from controlarm.studies.rewrites.pins import files_of, remember_folder
from controlarm.studies.rewrites.plan import load_standing
from controlarm.studies.rewrites.protocol import load_protocol
from controlarm.studies.rewrites.review.answers import count_ratings, read_labels, read_ratings
from controlarm.studies.rewrites.splits.split import load_split
from controlarm.studies.rewrites.systems.outside import read_outputs
from controlarm.studies.rewrites.systems.runs import RESERVED
from controlarm.tables.read import read_table

UNITS = {
    "system": "output",
    "corpus": "text file",
    "ratings": "rated text",
    "labels": "labelled item",
    "ledger": "cost",
}


def add_files(kind: str, name: str, path: Path, replace: bool, columns: Mapping[str, Any] | None = None) -> str:
    """Returns a sentence for the user."""
    check_place(path, project_root())
    files = files_of(path, kind)
    if kind == "source":
        count = add_source(name, files, replace, columns)
        remember_folder(path, load_source(name).files)
        return f"conf/source/{name}.yaml pins {count:,} pairs. Review it, and set `source: {name}` in params.yaml."
    if columns:
        raise UserError(f"only a source takes the names of columns; rename those of this {kind} in its file")
    if kind == "system" and name in RESERVED:
        raise UserError(f"{name} is a name of the study's own; choose another")
    source = load_params().source
    if not (count := _count(kind, name, files, layout.PLAN.exists() and load_standing().source == source)):
        raise UserError(f"{path} holds no {UNITS[kind]}s; fill it in and save it, or name another")
    remember_folder(path, attach(kind, source, name, files, replace))
    return f"{FILE} pins {count:,} {UNITS[kind]}{'s' * (count > 1)} for the source {source}. Run `dvc repro`."


def _count(kind: str, name: str, files: Sequence[Path], has_run: bool) -> int:
    """A second site has to pin its files before the study has run there, and so they can be checked only in part."""
    if kind == "corpus":
        return sum(map(has_text, files))
    if kind == "ledger":
        return int(sum(spend_table({name: files}).get_column("entries", default=[])))
    if kind == "labels":
        return read_labels(files, load_protocol().review.error_labels).height
    if kind == "ratings":
        sampled = has_run and layout.SAMPLES.exists()
        return read_ratings(files, read_tables(layout.SAMPLES)["ratings"]).height if sampled else count_ratings(files)
    if not (has_run and layout.SETS.exists()):
        return sum(read_table(file, ["pair_id", "output"]).height for file in files)
    return read_outputs(files, load_split().items, load_protocol().validation.most_characters).height
