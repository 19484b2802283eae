"""A source's reduced embeddings for one role."""

import tempfile
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from controlarm.embeddings.encoders import Encoder, load_encoder
from controlarm.embeddings.reduction import reduce_cache
from controlarm.errors import UserError
from controlarm.provenance.formats import write_npy
from controlarm.provenance.hashes import sha256_file
from controlarm.provenance.site import project_root
from controlarm.sources.files import locate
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
    elif file := source.embeddings.get(role):
        write_reduced(locate(source, file), file.path, file.sha256, rows, folder)
    else:
        raise UserError(
            f"the source {source.name} has no {role} embeddings; "
            f"add them to its folder and run `controlarm source add --replace {source.name} FOLDER`, "
            f"or have them computed by giving that command --{role[-1]}-encoder NAME"
        )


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
