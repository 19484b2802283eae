"""Files for people and for outside systems. They hold users' text, so they go to a folder that the user names."""

import json
from pathlib import Path

import polars as pl

from controlarm.errors import UserError
from controlarm.provenance.atomic import write_bytes
from controlarm.provenance.pins import check_place
from controlarm.provenance.site import keep_out_of_git, project_root
from controlarm.rewrites.placeholders import restore
from controlarm.studies.rewrites import layout
from controlarm.studies.rewrites.frames import read_frame, read_tables
from controlarm.studies.rewrites.plan import source_registration
from controlarm.studies.rewrites.protocol import load_protocol
from controlarm.studies.rewrites.results import load_results
from controlarm.studies.rewrites.review.design import FLAGS, PILOT, SCALES
from controlarm.studies.rewrites.seen import EXPORTED, note_originals, source_originals
from controlarm.studies.rewrites.splits.sets import CONFIRMATORY_SETS, TRAIN, VAL, VARIANT
from controlarm.studies.rewrites.splits.split import load_split
from controlarm.studies.rewrites.systems.outputs import INPUTS
from controlarm.tables.write import csv_bytes

SEALED = "(sealed until the lock)"
RATING_GUIDE = """\
Each row has a reference and a text. Rate the text from 1 (not at all) to 5 (fully).

fidelity        It means what the reference means.
fluency         It reads as fluent English.
authenticity    It was plausibly written before {year}.
factual_safety  It leaves the facts of the reference as they are.

Write "yes" under changed_number, changed_citation, changed_negation or changed_hedge where the text has changed one.
Work alone and in order, and leave the codes as they are. Save the sheet as CSV UTF-8 or as xlsx.
"""


def export(what: str, folder: Path) -> str:
    """Returns a sentence for the user. No file that differs is overwritten: it may have been filled in."""
    check_place(folder, project_root())
    makers = {
        "inputs": _inputs,
        "pilot": _pilot,
        "ratings": _ratings,
        "errors": _errors,
        "quarantine": _quarantine,
        "items": _items,
    }
    files, advice = makers[what](), ""
    for name, content in files.items():
        if (folder / name).exists() and (folder / name).read_bytes() != content:
            raise UserError(f"{folder / name} exists and differs; move it, or name another folder")
    keep_out_of_git(folder, project_root())
    if what == "inputs":
        note_originals(EXPORTED, load_split().pairs(TRAIN, VAL), source_originals())
        advice = f" Commit {layout.STUDY / layout.SEEN}, which tells other clones which originals have left."
    for name, content in files.items():
        write_bytes(folder / name, content)
    return f"Wrote {', '.join(files)} in {folder}.{advice}"


def _inputs() -> dict[str, bytes]:
    """Originals come with train and val alone. JSON Lines, since a sheet's guard against formulas alters texts."""
    split = load_split()
    return {
        "inputs.jsonl": split.pairs(VAL, *CONFIRMATORY_SETS).select(INPUTS).write_ndjson().encode(),
        "training.jsonl": split.pairs(TRAIN, VAL).select(*INPUTS, "original").write_ndjson().encode(),
    }


def _pilot() -> dict[str, bytes]:
    return _sheets(read_tables(layout.SAMPLES)["ratings"].filter(block=PILOT), "pilot-rater")


def _ratings() -> dict[str, bytes]:
    design = read_tables(layout.SAMPLES)["ratings"].filter(pl.col("block") != PILOT)
    if design.is_empty():
        raise UserError("the rating sample comes from test, which is sealed; run `controlarm lock`, then `dvc repro`")
    return _sheets(design, "rater")


def _sheets(design: pl.DataFrame, stem: str) -> dict[str, bytes]:
    """Codes are hashes, so their order shuffles each rater's rows."""
    blank = dict.fromkeys([*SCALES, *FLAGS], pl.lit(None, pl.String))
    sheets = {
        f"{stem}-{rater}.csv": csv_bytes(rows.sort("code").select("code", "reference", "text", **blank))
        for (rater,), rows in design.group_by("rater", maintain_order=True)
    }
    return sheets | {"instructions.txt": RATING_GUIDE.format(year=load_protocol().review.written_before).encode()}


def _errors() -> dict[str, bytes]:
    labels = "\n".join(load_protocol().review.error_labels)
    return {
        "errors.csv": csv_bytes(read_tables(layout.SAMPLES)["errors"].with_columns(labels=pl.lit(None, pl.String))),
        "labels.txt": f"Write one or more of these under labels, parted by semicolons.\n\n{labels}\n".encode(),
    }


def _items() -> dict[str, bytes]:
    """Every scored output: those of val, and after the lock those of the confirmatory sets too."""
    parts = []
    for scored in (scored for scored in load_results().sets.values() if scored.name != VARIANT):
        spans = [json.loads(stored) for stored in scored.pairs["spans"]]
        pairs = scored.pairs.select("set", "pair_id", "document", "variant", "prompt", "model", "original", "rewrite")
        for system, run in ((system, run) for system, runs in scored.runs.items() for run in runs):
            changes = pl.col("changes").list.join("; ")
            table = pairs.hstack(run.select("seed", "output", changes, *scored.metrics))
            texts = (
                pl.Series(
                    name,
                    [
                        text and restore(text, own, name == "original")
                        for text, own in zip(table[name], spans, strict=True)
                    ],
                    pl.String,
                )
                for name in ("original", "rewrite", "output", "changes")
            )
            parts.append(table.with_columns(texts).select(pl.lit(system).alias("system"), pl.all()))
    return {"items.csv": csv_bytes(pl.concat(parts))}


def _quarantine() -> dict[str, bytes]:
    """A quarantined pair often shares its original with valid ones, so those of sealed documents show no text."""
    pairs = read_frame(layout.QUARANTINE)
    if layout.SETS.exists() and not source_registration():
        sealed = pl.col("document").is_in(load_split().confirmatory["document"].implode())
        pairs = pairs.with_columns(
            pl.when(sealed).then(pl.lit(SEALED)).otherwise(name).alias(name) for name in ("original", "rewrite")
        )
    texts = {
        name: pl.Series(
            [
                restore(text, json.loads(spans), name == "original")
                for text, spans in pairs.select(name, "spans").rows()
            ],
            dtype=pl.String,
        )
        for name in ("original", "rewrite")
    }
    return {"quarantine.csv": csv_bytes(pairs.select("pair_id", "document", "variant", "model", "reason", **texts))}
