"""conf/attached.yaml: further files that belong to a source, by kind, source and name."""

from collections.abc import Sequence
from pathlib import Path

import yaml
from filelock import FileLock

from controlarm.errors import UserError
from controlarm.provenance.atomic import write_text
from controlarm.settings import Settings, load_settings
from controlarm.studies.rewrites.layout import site_store
from controlarm.studies.rewrites.pins import Pin, locate, pin, remember

FILE = "conf/attached.yaml"
HEADER = "# Written by `controlarm rewrites add`. Delete an entry to take its files out of the study.\n"

BySource = dict[str, dict[str, list[Pin]] | None] | None


class Attached(Settings):
    system: BySource = {}
    corpus: BySource = {}
    ratings: BySource = {}
    labels: BySource = {}
    ledger: BySource = {}


def attached_pins(kind: str, source: str, folder: Path = Path()) -> dict[str, list[Pin]]:
    by_source: BySource = getattr(load_settings(folder / FILE, Attached), kind)
    return (by_source or {}).get(source) or {}


def attached_files(kind: str, source: str) -> dict[str, list[Path]]:
    return {
        name: [locate(pinned, f"controlarm rewrites add {kind} {name} PATH") for pinned in pins]
        for name, pins in attached_pins(kind, source).items()
    }


def attach(kind: str, source: str, name: str, files: Sequence[Path], replace: bool) -> None:
    """Pin the files. Where the same ones are pinned already, as at a second site, only their place is noted."""
    pins = [pin(file) for file in files]
    with FileLock(site_store() / "attached.lock"):  # or of two commands at once, one would lose its entry
        present, content = attached_pins(kind, source), load_settings(Path(FILE), Attached).model_dump()
        if name in present and present[name] != pins and not replace:
            raise UserError(f"{kind} {name} already pins other files; choose another name, or pass --replace")
        for file, pinned in zip(files, pins, strict=True):
            remember(file, pinned)
        content[kind] = content[kind] or {}
        content[kind][source] = (content[kind].get(source) or {}) | {name: [pinned.model_dump() for pinned in pins]}
        write_text(Path(FILE), HEADER + yaml.safe_dump(content, sort_keys=False, allow_unicode=True))
