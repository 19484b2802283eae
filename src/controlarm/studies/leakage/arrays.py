"""What a method is given of each set: data/arrays has a file for each of the four roles that the source fills."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from controlarm.embeddings.chunks import site_store
from controlarm.embeddings.encoders import Encoder, load_encoder
from controlarm.errors import UserError
from controlarm.fits.task import TEXTS
from controlarm.jobs.execution import Execution
from controlarm.leaks.audit.items import Items
from controlarm.leaks.audit.memory import unit_rows
from controlarm.provenance.atomic import write_text
from controlarm.provenance.formats import json_bytes, write_npy
from controlarm.provenance.site import project_root
from controlarm.studies.leakage.sets import Set
from controlarm.studies.leakage.settings import Reading

MOST_PIXEL_BYTES = 16 * 2**30


def input_of(sets: list[Set], encoder: Encoder | None) -> str | None:
    """The part that an encoder takes; without one, the first of embeddings, images and texts that both sets have."""
    wanted = ["images" if encoder.image else "texts"] if encoder else ["embeddings", "images", "texts"]
    part = next((part for part in wanted if all(part in each.items.parts() for each in sets)), None)
    if encoder and not part:
        raise UserError(f"{encoder.name} takes {wanted[0]}, and the two sets do not both have any; choose another")
    return part


def write_arrays(sets: list[Set], reading: Reading, folder: Path) -> None:
    x_encoder, y_encoder = (
        name and load_encoder(name, project_root()) for name in (reading.encoder, reading.pair_encoder)
    )
    part = input_of(sets, x_encoder or None)
    write_text(folder / "input.txt", f"{part or 'nothing'}\n")
    for split, each in zip(("train", "validation"), sets, strict=True):
        x = each.items.parts().get(part or "")
        if x_encoder:
            x = _embedded(x_encoder, x, each.items)
        elif part == "images":
            x = _pixels(each.items, reading.image_size)
        y = _embedded(y_encoder, each.y, each.items) if y_encoder else each.y
        for side, values in ("x", x), ("y", y):
            if isinstance(values, pl.Series):
                content = json_bytes(values.fill_null("").to_list(), None)
                write_npy(folder / f"{split}_{side}{TEXTS}", np.frombuffer(content, np.uint8))
            elif values is not None:
                write_npy(folder / f"{split}_{side}.npy", values)


def _embedded(encoder: Encoder, values: Any, items: Items) -> Any:
    from controlarm.embeddings.embed import embed_images, embed_texts

    where = site_store(), Execution.from_environment().device
    if encoder.image:
        return unit_rows(embed_images(encoder, values, *where).rows, items.label)
    return unit_rows(embed_texts(encoder, values.fill_null("").to_list(), *where).rows, items.label)


def _pixels(items: Items, size: int) -> Any:
    from controlarm.embeddings.pictures import decode, map_files

    if len(items) * size * size * 3 > MOST_PIXEL_BYTES:
        raise UserError(f"the pixels of {items.label} would take over 16 GiB; lower --image-size, or give --encoder")
    pixels = map_files(lambda content: np.asarray(decode(content).resize((size, size))), items.images or [], "pixels")
    return np.stack(pixels)
