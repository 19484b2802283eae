"""A source's reduced embeddings for one role."""

import tempfile
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from controlarm.embeddings.caches import open_cache
from controlarm.embeddings.encoders import Encoder, load_encoder
from controlarm.embeddings.reduction import reduce_cache, refuse_repeats, write_items
from controlarm.errors import UserError
from controlarm.provenance.formats import read_npy, write_npy
from controlarm.provenance.hashes import sha256_file
from controlarm.provenance.site import project_root
from controlarm.sources.files import locate
from controlarm.sources.raw import items_of
from controlarm.sources.reduced import ROWS, write_cache_record
from controlarm.sources.roles import Role
from controlarm.sources.settings import Source
from controlarm.sources.world import draw_embeddings


def write_embeddings(source: Source, role: Role, rows: int, folder: Path) -> None:
    """Fill the folder that sources/reduced.py describes. An encoder's cache is written too, as cache.npy."""
    if encoder := source.encoder_of(role):
        write_encoded(source, role, load_encoder(encoder, project_root()), rows, folder)
    elif source.world:
        write_drawn(draw_embeddings(source.world, role), f"the generated {role} cache", folder)
    elif role in source.embeddings and source.layout == "tables":
        _write_own(source, role, folder)
    elif file := source.embeddings.get(role):
        write_reduced(locate(source, file), file.path, file.sha256, rows, folder)
    else:
        raise UserError(
            f"the source {source.name} has no {role} embeddings; "
            f"add them to its folder and run `controlarm source add --replace {source.name} FOLDER`, "
            f"or have them computed by giving that command --{role[-1]}-encoder NAME"
        )
    if role == "validation_x" and source.layout == "tables" and not source.x_item:
        refuse_repeats(read_npy(folder / ROWS), f"the {role} embeddings")


def _write_own(source: Source, role: Role, folder: Path) -> None:
    file, ids = source.embeddings[role], source.embedding_ids.get(role)
    cache = open_cache(path := locate(source, file), source.embedding_column(role))
    rows, _ = items_of(source, role).cache_rows(role, path, locate(source, ids) if ids else None, len(cache))
    write_items(cache, rows, folder / ROWS, file.path)
    write_cache_record(folder, file.path, file.sha256)


def write_encoded(source: Source, role: Role, encoder: Encoder, rows: int, folder: Path) -> None:
    from controlarm.sources.encoding import encode_role

    embedded, cache = encode_role(source, role, encoder), folder / "cache.npy"
    write_npy(cache, embedded.rows)
    name = f"the {role} cache of {encoder.name}"
    write_reduced(cache, name, sha256_file(cache), rows, folder, encoder=embedded.record)


def write_drawn(drawn: NDArray[np.float32], name: str, folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        cache = Path(scratch, "cache.pt")
        torch.save(torch.from_numpy(drawn).bfloat16(), cache)
        write_reduced(cache, name, sha256_file(cache), len(drawn), folder)


def write_reduced(cache: Path, name: str, sha256: str, rows: int, folder: Path, **more: object) -> None:
    reduce_cache(cache, rows, folder / ROWS, name)
    write_cache_record(folder, name, sha256, **more)
