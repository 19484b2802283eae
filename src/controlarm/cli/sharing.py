"""The `push` flags of every dvc.yaml, by kind of data. DVC cannot take them from a parameter."""

import re
from pathlib import Path

from controlarm.provenance.atomic import write_bytes

FLAG = re.compile(rb"(- data/(\w+)\S*:\s+push: )(true|false)")


def shared_kinds(root: Path, changes: dict[str, bool]) -> dict[str, bool]:
    """Apply `changes`, and return whether each kind leaves the site.

    A kind is named after its place under data/, and after its study where that is not the main one.
    """
    kinds: dict[str, bool] = {}
    for path in root / "dvc.yaml", *sorted(root.glob("studies/*/dvc.yaml")):
        study = "" if path.parent == root else f"{path.parent.name}/"

        def flag(match: re.Match[bytes], study: str = study) -> bytes:
            kind = study + match[2].decode()
            kinds[kind] = changes.get(kind, match[3] == b"true")
            return match[1] + (b"true" if kinds[kind] else b"false")

        if (changed := FLAG.sub(flag, path.read_bytes())) != path.read_bytes():
            write_bytes(path, changed)
    return kinds


def held_back(pipeline: bytes) -> bytes:
    """A dvc.yaml as it was before anything was shared."""
    return FLAG.sub(rb"\1false", pipeline)
