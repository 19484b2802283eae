"""The semantic controls of the fits in a study's data/fits, for `controlarm semantics`."""

import tempfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import polars as pl

from controlarm.embeddings.encoders import load_encoder
from controlarm.errors import UserError
from controlarm.fits.models import method_of
from controlarm.fits.run import run_fits
from controlarm.fits.stored import StoredFit, read_index
from controlarm.fits.task import Task
from controlarm.masks.cleaned import CLEANED
from controlarm.masks.derive import Population
from controlarm.masks.selection import Selection, read_selection
from controlarm.progress import progress
from controlarm.provenance.formats import read_json, read_npy
from controlarm.provenance.site import project_root
from controlarm.semantics.categories import Categories, gather_categories
from controlarm.semantics.controls import measure_controls, measure_shifts
from controlarm.semantics.negative_vectors import (
    Negatives,
    cached_encoder,
    embed_negatives,
    require_same_encoder,
    simulate_negatives,
)
from controlarm.semantics.negatives import hard_negatives
from controlarm.semantics.shifts import SHIFTS, shifted_tasks
from controlarm.settings import read_yaml
from controlarm.sources.annotations import pinned_annotations
from controlarm.sources.identity import read_identity
from controlarm.sources.raw import raw_texts
from controlarm.sources.settings import Source, load_source
from controlarm.tables.header import shown

DATA = Path("data")


@dataclass(frozen=True)
class Request:
    """`patterns` choose fits by name. The files and the encoder take the place of the source's own."""

    patterns: Sequence[str] = ()
    categories: Sequence[Path] = ()
    negatives: Sequence[Path] = ()
    text_encoder: str | None = None
    shifts: bool = True


def control_fits(request: Request) -> dict[str, Any]:
    """For the study in the current folder: `source`, `evidence`, `controls`, `notes` and `failures`."""
    if not all((DATA / name).exists() for name in ("fits/index.json", "identity.parquet", "selection")):
        raise UserError("this folder has no fitted maps; run `dvc repro` in the overlap, families or pretraining study")
    identity, selection = read_identity(DATA / "identity.parquet"), read_selection(DATA / "selection")
    source, groups = _source_and_groups(request.patterns, selection)
    if Population(identity).sha256 != selection.row_identity_sha256:
        raise UserError("the fits were made from other rows than data/identity.parquet has; run `dvc repro`")
    files = request.categories or pinned_annotations(source, "categories")
    categories = gather_categories(source, identity, files, request.shifts)
    notes = [] if categories.names else ["The source has no categories, so nothing is measured within them."]

    negatives: dict[Path, Negatives | None] = {}
    for gallery in dict.fromkeys(Path(fits[0].arrays["validation_y"]) for fits in groups.values()):
        negatives[gallery] = _negatives(gallery, request, source, identity, selection, categories)
    if None in negatives.values():
        notes.append("Hard negatives are left out where the texts' encoder is unknown; name it with --text-encoder.")

    complete = {name: fits for name, fits in groups.items() if not any(fit.error for fit in fits)}
    shifts = SHIFTS if request.shifts else ()
    controls = []
    # The site's store keeps the refits. A folder of this run's own lets two run at once.
    with tempfile.TemporaryDirectory(prefix=".refits-", dir=DATA) as scratch:
        refits = _refit(complete, categories, shifts, selection, source, Path(scratch))
        with progress("groups of fits", len(complete)) as advance:
            for name, fits in complete.items():
                own = negatives[Path(fits[0].arrays["validation_y"])]
                measures = measure_controls(fits, selection, categories, own)
                measures += measure_shifts(fits, refits, shifts, selection, categories)
                controls += [{"fits": name, "seeds": len(fits), **asdict(measure)} for measure in measures]
                advance(1)
    every = [*(fit for fits in groups.values() for fit in fits), *refits.values()]
    return {
        "source": source.name,
        "evidence": "synthetic" if source.synthetic else "exploratory",
        "controls": controls,
        "notes": notes,
        "failures": [{"fit": fit.name, "error": fit.error} for fit in every if fit.error],
    }


def _source_and_groups(patterns: Sequence[str], selection: Selection) -> tuple[Source, dict[str, list[StoredFit]]]:
    """Fits whose names differ only in their last part, the seed, form a group."""
    index = read_index(DATA / "fits")
    source, fits = index.source or read_yaml(Path("params.yaml"))["source"], index.fits.values()
    patterns = patterns or [CLEANED] * (Path.cwd().resolve() == project_root())
    labels = {mask.name: f"{mask.name} (diagnostic-only)" for mask in selection.masks if mask.arm.diagnostic_only}
    groups, unmatched = defaultdict(list), set(patterns)
    for fit in fits:
        group = fit.name.rpartition("/")[0]
        matching = {pattern for pattern in patterns or ["*"] if fnmatch(fit.name, pattern) or fnmatch(group, pattern)}
        if matching:
            groups[labels.get(group, group)].append(fit)
            unmatched -= matching
    if unmatched:
        known = dict.fromkeys(fit.name.rpartition("/")[0] for fit in fits)
        raise UserError(f"no fit is named {shown(sorted(unmatched))}; choose from {shown(known, 12)}")
    return load_source(source, project_root()), groups


def _negatives(
    gallery: Path,
    request: Request,
    source: Source,
    identity: pl.DataFrame,
    selection: Selection,
    categories: Categories,
) -> Negatives | None:
    texts, clean, record = read_npy(gallery), selection.queries["clean_gallery"], gallery.with_name("cache.json")
    made = read_json(record) if record.exists() else {}
    own = source.embeddings.get("validation_y")
    cached = cached_encoder(source, "validation_y") if own and made.get("cache_sha256") == own.sha256 else None
    if name := request.text_encoder or made.get("encoder", {}).get("name") or cached:
        encoder = load_encoder(name, project_root())
        pairs = hard_negatives(source, identity, request.negatives or pinned_annotations(source, "negatives"), clean)
        require_same_encoder(encoder, raw_texts(source, "validation_y"), texts)
        return embed_negatives(pairs, encoder)
    if request.negatives:
        raise UserError("these hard negatives need the encoder of the validation texts; name it with --text-encoder")
    return simulate_negatives(texts, categories.rarest("validation"), clean) if source.world else None


def _refit(
    groups: Mapping[str, list[StoredFit]],
    categories: Categories,
    shifts: Sequence[str],
    selection: Selection,
    source: Source,
    folder: Path,
) -> dict[str, StoredFit]:
    tasks, queries = {}, (selection.queries["clean"], selection.queries["clean_gallery"])
    for fit in (fit for fits in groups.values() for fit in fits):
        arrays = {role: Path(path) for role, path in fit.arrays.items()}
        rows = fit.read("rows.npz")
        sets = rows["train_x"], rows["train_y"], *queries
        tasks[fit.name] = Task(method_of(fit), fit.fit_seed, arrays, *sets, pairs=selection.rows.get("pairs"))
    tags = {"study": "semantics", "source": source.name, "profile": "semantic controls"}
    run_fits(shifted_tasks(tasks, categories, shifts), folder, tags)
    return read_index(folder).fits
