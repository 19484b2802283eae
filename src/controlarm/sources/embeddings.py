"""A source's reduced embeddings for one role."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import torch

from controlarm.embeddings.encoders import load_encoder
from controlarm.embeddings.reduction import reduce_cache
from controlarm.errors import UserError
from controlarm.provenance.atomic import atomic_path
from controlarm.provenance.formats import write_json
from controlarm.provenance.hashes import sha256_file
from controlarm.provenance.site import project_root
from controlarm.sources.files import locate
from controlarm.sources.roles import Role
from controlarm.sources.settings import Source
from controlarm.sources.world import draw_embeddings

FORMAT_VERSION = 1


def write_embeddings(source: Source, role: Role, rows: int, folder: Path) -> None:
    """Write rows.npy, and cache.json with its hash and that of the cache behind it.

    An encoder's cache is written too, as cache.npy, and cache.json says how it was made.
    """
    made: dict[str, Any] = {}
    with tempfile.TemporaryDirectory() as scratch:
        if encoder := source.encoder_of(role):
            from controlarm.sources.encoding import encode_role

            embedded = encode_role(source, role, load_encoder(encoder, project_root()))
            cache, name, made = folder / "cache.npy", f"the {role} cache of {encoder}", {"encoder": embedded.record}
            with atomic_path(cache) as partial:
                np.save(partial, embedded.rows)
            cache_sha256 = sha256_file(cache)
        elif source.world:
            cache, name = Path(scratch, "cache.pt"), f"the generated {role} cache"
            torch.save(torch.from_numpy(draw_embeddings(source.world, role)).bfloat16(), cache)
            cache_sha256 = sha256_file(cache)
        elif file := source.embeddings.get(role):
            cache, name, cache_sha256 = locate(source, file), file.path, file.sha256
        else:
            raise UserError(
                f"the source {source.name} has no {role} embeddings, so only `dvc repro masks select` can run; "
                f"add them to its folder and run `controlarm source add --replace {source.name} FOLDER`, "
                f"or have them computed by giving that command --{role[-1]}-encoder NAME"
            )
        reduce_cache(cache, rows, folder / "rows.npy", name)
    hashes = {"cache_sha256": cache_sha256, "rows_sha256": sha256_file(folder / "rows.npy")}
    write_json(folder / "cache.json", {"format_version": FORMAT_VERSION, "cache": name, **hashes, **made})


def write_ids(item_ids: list[str], folder: Path) -> None:
    write_json(folder / "ids.json", {"format_version": FORMAT_VERSION, "item_ids": item_ids}, indent=None)
