"""Embeddings of a source's items by further encoders that were run elsewhere: encoders/NAME/ROLE.npy in its folder."""

from pathlib import PurePosixPath
from typing import Literal

from controlarm.errors import UserError
from controlarm.sources.annotations import PRECOMPUTED
from controlarm.sources.roles import ROLES
from controlarm.sources.settings import PinnedFile, Source


def with_precomputed(source: Source, name: str, side: Literal["x", "y"]) -> Source:
    """The source, with the files of the encoder `name` as the embeddings of this side."""
    folder, roles = PurePosixPath(PRECOMPUTED, name), [role for role in ROLES if role.endswith(side)]
    again = f"run `controlarm source add --replace {source.name} FOLDER`"
    files: dict[str, PinnedFile] = {}
    for file in source.annotations.get("embeddings", []):
        if (path := PurePosixPath(file.path)).parent == folder and files.setdefault(path.stem, file) != file:
            raise UserError(f"{folder} has two files for {path.stem}; keep one, and {again}")
    if absent := [role for role in roles if role not in files]:
        raise UserError(f"the source {source.name} has no {folder / absent[0]}.npy; put it in its folder, and {again}")
    ids = {role: files[f"{role}_ids"] for role in roles if f"{role}_ids" in files}
    if ids and source.layout != "tables":
        raise UserError(
            f"in the published layout, rows go by their order alone; put {folder} in that order, without ids"
        )
    columns = {key: column for key, column in source.columns.items() if not key.endswith("embedding")}
    own = {"embeddings": {role: files[role] for role in roles}, "embedding_ids": ids}
    return source.model_copy(update=own | {"encoders": {}, "columns": columns})
