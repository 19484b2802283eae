"""The rows that the further studies train on: arm D of a source, capped and audited as in the overlap study."""

from pathlib import Path
from typing import Any

from controlarm.errors import UserError
from controlarm.masks.arms import ARMS
from controlarm.masks.derive import Population
from controlarm.masks.select import Caps, pilot_caps, select
from controlarm.masks.selection import RowNumbers, Selection, write_selection
from controlarm.provenance.hashes import sha256_array
from controlarm.sources.identity import write_identity
from controlarm.sources.metadata import gather_metadata, identity_of
from controlarm.sources.settings import Source

CLEANED = ARMS["D"].variant
LEAST_SOURCES = 4  # two for each half of the paired ceiling


def write_cleaned(source: Source, caps: Caps, data: Path, pilot: bool = False) -> Selection:
    """Fill raw/, identity.parquet and selection/ of `data`. The selection's one mask is CLEANED."""
    if caps.pairs:
        raise UserError("this study removes every text that is paired with a training image; set caps.pairs to 0")
    gather_metadata(source, data / "raw")
    identity = identity_of(source, data / "raw")
    masks = [Population(identity).derive(CLEANED)]
    selection = select(identity, masks, pilot_caps(caps, masks) if pilot else caps)
    if not len(selection.queries["clean"]):
        raise UserError("every validation item shares a source with a training text, so no query is clean; add others")
    if (sources := len(set(selection.queries["group"].tolist()))) < LEAST_SOURCES:
        raise UserError(
            f"this study needs {LEAST_SOURCES} validation sources, and {source.name} has {sources}; add more"
        )
    write_identity(identity, data / "identity.parquet")
    write_selection(selection, data / "selection")
    return selection


def training_rows(selection: Selection) -> dict[str, RowNumbers]:
    return {"train_x": selection.rows["train_x"], "train_y": selection.rows[CLEANED]}


def cleaned_rows(selection: Selection) -> tuple[RowNumbers, RowNumbers, RowNumbers, RowNumbers]:
    """The four sets of rows of a fit: of x, of y, its queries and the clean gallery."""
    rows, queries = selection.rows, selection.queries
    return rows["train_x"], rows[CLEANED], queries["clean"], queries["clean_gallery"]


def cleaning_fields(selection: Selection) -> dict[str, Any]:
    """What a registered plan freezes of the cleaning."""
    return {
        "arm": CLEANED,
        "identity": selection.row_identity_sha256,
        "mask_sha256": selection.masks[0].mask_sha256,
        **{role: sha256_array(rows) for role, rows in training_rows(selection).items()},
        "queries": sha256_array(selection.queries["clean"]),
    }
