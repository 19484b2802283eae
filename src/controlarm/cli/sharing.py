"""The `push` flags of every dvc.yaml, by kind of data. DVC cannot take them from a parameter."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from controlarm.provenance.atomic import write_text


def shared_kinds(root: Path, changes: dict[str, bool]) -> dict[str, bool]:
    """Apply `changes`, and return whether each kind leaves the site.

    A kind is named after its place under data/, and after its study where that is not the main one.
    """
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 200
    yaml.indent(mapping=2, sequence=4, offset=2)
    kinds = {}
    for path in root / "dvc.yaml", *sorted(root.glob("studies/*/dvc.yaml")):
        pipeline, changed = yaml.load(path), False
        study = "" if path.parent == root else f"{path.parent.name}/"
        for output, flags in _private_outputs(pipeline):
            kind = study + Path(Path(output).parts[1]).stem
            if changes.get(kind, flags["push"]) != flags["push"]:
                flags["push"], changed = changes[kind], True
            kinds[kind] = bool(flags["push"])
        if changed:
            text = io.StringIO()
            yaml.dump(pipeline, text)
            write_text(path, text.getvalue())
    return kinds


def _private_outputs(pipeline: Any) -> Iterator[tuple[str, Any]]:
    for stage in pipeline["stages"].values():
        for output in stage.get("do", stage).get("outs", []):
            if isinstance(output, dict):
                yield from ((path, flags) for path, flags in output.items() if "push" in flags)
