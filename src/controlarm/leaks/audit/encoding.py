"""Embeddings of a set's images or texts, by the encoder that the user chose."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from controlarm.embeddings.encoders import ENCODERS_FILE, Encoder, load_encoder
from controlarm.embeddings.pictures import decode
from controlarm.errors import UserError
from controlarm.groups.pairs import Indices
from controlarm.leaks.audit.items import Items
from controlarm.leaks.audit.memory import unit_rows
from controlarm.progress import progress

PACKAGE = Path(__file__).resolve().parents[2]
ITEMS_IN_CALL = 256

Function = Callable[[list[Any]], Any]


def named_encoder(name: str) -> Encoder:
    """From the working folder's list of encoders, or else from the one that a wheel or a checkout brings along."""
    roots = Path(), PACKAGE / "_template", PACKAGE.parents[1]
    return load_encoder(name, next((root for root in roots if (root / ENCODERS_FILE).is_file()), Path()))


def encoded_part(encoder: Encoder | Function, shared: set[str]) -> str:
    takes = ["images" if encoder.image else "texts"] if isinstance(encoder, Encoder) else ["images", "texts"]
    if not (part := next((part for part in takes if part in shared), None)):
        raise UserError(
            f"the encoder takes {' or '.join(takes)}, and the two sets do not both have any; choose another"
        )
    return part


def encode(encoder: Encoder | Function, items: Items, part: str, rows: Indices) -> NDArray[np.float32]:
    from controlarm.embeddings.embed import embed_images, embed_texts

    everything = items.parts()[part]
    chosen = everything.gather(rows).to_list() if part == "texts" else [everything[row] for row in rows]
    if isinstance(encoder, Encoder):
        return unit_rows((embed_texts if part == "texts" else embed_images)(encoder, chosen).rows, items.label)
    found = []
    with progress(f"encoding {items.label}", len(chosen)) as advance:
        for start in range(0, len(chosen), ITEMS_IN_CALL):
            batch = chosen[start : start + ITEMS_IN_CALL]
            vectors = encoder(batch if part == "texts" else [decode(file.read()) for file in batch])
            if np.ndim(vectors) != 2 or len(vectors) != len(batch):
                raise UserError(f"the encoder must return one row for each of the {len(batch)} {part} that it is given")
            found.append(unit_rows(vectors, "the encoder's result"))
            advance(len(batch))
    return np.concatenate(found)
