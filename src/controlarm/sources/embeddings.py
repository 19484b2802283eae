"""A source's reduced embeddings for one role."""

import tempfile
from pathlib import Path

import torch

from controlarm.embeddings.reduction import reduce_cache
from controlarm.errors import UserError
from controlarm.provenance.formats import write_json
from controlarm.provenance.hashes import sha256_file
from controlarm.sources.files import locate
from controlarm.sources.roles import Role
from controlarm.sources.settings import Source
from controlarm.sources.world import draw_embeddings

FORMAT_VERSION = 1


def write_embeddings(source: Source, role: Role, rows: int, folder: Path) -> None:
    """Write rows.npy, and cache.json with its hash and that of the cache behind it."""
    with tempfile.TemporaryDirectory() as scratch:
        if source.world:
            cache, name = Path(scratch, "cache.pt"), f"the generated {role} cache"
            torch.save(torch.from_numpy(draw_embeddings(source.world, role)).bfloat16(), cache)
            cache_sha256 = sha256_file(cache)
        elif file := source.embeddings.get(role):
            cache, name, cache_sha256 = locate(source, file), file.path, file.sha256
        else:
            raise UserError(
                f"the source {source.name} has no {role} embeddings, so only `dvc repro masks select` can run; "
                f"add them to its folder and run `controlarm source add --replace {source.name} FOLDER`"
            )
        reduce_cache(cache, rows, folder / "rows.npy", name)
    hashes = {"cache_sha256": cache_sha256, "rows_sha256": sha256_file(folder / "rows.npy")}
    write_json(folder / "cache.json", {"format_version": FORMAT_VERSION, "cache": name, **hashes})
