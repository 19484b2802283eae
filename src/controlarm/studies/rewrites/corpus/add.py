"""Pin tables of pairs as a source."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from controlarm.errors import UserError
from controlarm.provenance.atomic import write_text
from controlarm.settings import parse_settings
from controlarm.studies.rewrites.corpus.read import read_pairs
from controlarm.studies.rewrites.corpus.source import Columns, load_source
from controlarm.studies.rewrites.pins import pin_files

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


def add_source(name: str, files: Sequence[Path], replace: bool, named: Mapping[str, Any] | None = None) -> int:
    """Write conf/source/NAME.yaml, keeping the settings that it has, and return the number of pairs.

    `named` holds the user's names for some columns.
    """
    path, names, kept = Path(f"conf/source/{name}.yaml"), dict(named or {}), []
    if path.exists():
        source = load_source(name)
        if source.demo:
            raise UserError(f"{name} is a generated source; choose another name")
        kept = [] if replace else source.files
        names = source.columns.model_dump(exclude_defaults=True) | names
    pairs = read_pairs(files, parse_settings(names, Columns, "the columns"))
    if not (pins := pin_files(files, kept, "" if pairs["original"].n_unique() > 1 else None)):
        raise UserError(f"the source {name} already pins other files; choose another name, or pass --replace")
    settings = path.read_text("utf-8-sig") if path.exists() else NEW_SOURCE
    settings = _with_entry(settings, "files", [pinned.model_dump() for pinned in pins])
    write_text(path, _with_entry(settings, "columns", names) if named else settings)
    return pairs.height


def _with_entry(settings: str, key: str, value: object) -> str:
    """Only the lines of that entry are replaced, so that the user's comments stay."""
    lines = yaml.safe_dump({key: value}, allow_unicode=True)
    replaced, count = re.subn(rf"(?m)^{key} *:.*(\n*\n[ -].*)*\n?", lambda _: lines, settings)
    return replaced if count else f"{settings.rstrip()}\n{lines}"
