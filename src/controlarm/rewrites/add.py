"""Check a user's files and pin them, so that a fault shows now and not halfway through a run."""

from collections.abc import Sequence
from pathlib import Path

from controlarm.errors import UserError
from controlarm.provenance.places import check_place
from controlarm.provenance.site import project_root
from controlarm.rewrites import layout
from controlarm.rewrites.analysis.spend import spend_table
from controlarm.rewrites.attached import FILE, attach
from controlarm.rewrites.corpus.add import add_source
from controlarm.rewrites.frames import read_tables
from controlarm.rewrites.params import load_params
from controlarm.rewrites.pins import TABLES, files_of
from controlarm.rewrites.protocol import load_protocol
from controlarm.rewrites.review.answers import count_ratings, read_labels, read_ratings
from controlarm.rewrites.review.design import ORIGINAL
from controlarm.rewrites.systems.runs import B0, B1, UNSEEN
from controlarm.tables.read import read_table


def add_files(kind: str, name: str, path: Path, replace: bool) -> str:
    """Returns a sentence for the user."""
    check_place(path, project_root())
    files = files_of(path, (*TABLES, ".txt") if kind == "corpus" else TABLES)
    if kind == "source":
        count = add_source(name, files, replace)
        return f"conf/source/{name}.yaml pins {count:,} pairs. Review it, and set `source: {name}` in params.yaml."
    if kind == "system" and name in (B0, B1, B1 + UNSEEN, ORIGINAL):
        raise UserError(f"{name} is a name of the study's own; choose another")
    found, source = _check(kind, name, files), load_params().source
    attach(kind, source, name, files, replace)
    return f"{FILE} pins {found} for the source {source}. Run `dvc repro`."


def _check(kind: str, name: str, files: Sequence[Path]) -> str:
    """A second site has to pin the sheets before it has made their samples."""
    if kind == "system":
        return f"{sum(read_table(file, ['pair_id', 'output']).height for file in files):,} outputs"
    if kind == "ledger":
        return f"{sum(spend_table({name: files}).get_column('entries', default=[])):,} entries"
    if kind == "ratings" and layout.SAMPLES.exists():
        return f"{read_ratings(files, read_tables(layout.SAMPLES)['ratings']).height:,} rated texts"
    if kind == "ratings":
        return f"{count_ratings(files):,} rated texts"
    if kind == "labels":
        return f"{read_labels(files, load_protocol().review.error_labels).height:,} labelled items"
    return "1 file" if len(files) == 1 else f"{len(files):,} files"
