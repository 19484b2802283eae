"""Pin tables of pairs as a source."""

import re
from collections.abc import Sequence
from pathlib import Path

import yaml

from controlarm.errors import UserError
from controlarm.provenance.atomic import write_text
from controlarm.studies.rewrites.corpus.read import read_pairs
from controlarm.studies.rewrites.corpus.source import load_source
from controlarm.studies.rewrites.pins import pin, remember

NEW_SOURCE = """\
files: []
variants: {}  # from prompt to variant, such as {polish: A, "*shorten*": B, "*": C}
held_out:  # each may be auto, null, or values of your own
  disciplines: auto
  until_year: auto
  prompts: auto
  models: auto
  variant: auto
"""


def add_source(name: str, files: Sequence[Path], replace: bool) -> int:
    """Write conf/source/NAME.yaml, keeping the settings that it has, and return the number of pairs."""
    count, pins, path = read_pairs(files).height, [pin(file) for file in files], Path(f"conf/source/{name}.yaml")
    if path.exists():
        source = load_source(name)
        if source.demo:
            raise UserError(f"{name} is a generated source; choose another name")
        if source.files != pins and not replace:
            raise UserError(f"the source {name} already pins other files; choose another name, or pass --replace")
    for file, pinned in zip(files, pins, strict=True):
        remember(file, pinned)
    listed = yaml.safe_dump({"files": [pinned.model_dump() for pinned in pins]}, allow_unicode=True)
    # Only the lines of `files` are replaced, so that the user's comments stay.
    settings = path.read_text("utf-8-sig") if path.exists() else NEW_SOURCE
    write_text(path, re.sub(r"(?m)^files *:.*(\n*\n[ -].*)*\n?", lambda _: listed, settings))
    return count
