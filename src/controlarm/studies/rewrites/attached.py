"""conf/attached.yaml: further files that belong to a source, by kind, source and name."""

from collections.abc import Sequence
from pathlib import Path

import yaml
from filelock import FileLock

from controlarm.errors import UserError
from controlarm.provenance.atomic import write_text
from controlarm.provenance.site import project_root
from controlarm.settings import Settings, load_settings
from controlarm.studies.rewrites.corpus.source import load_source
from controlarm.studies.rewrites.layout import site_store
from controlarm.studies.rewrites.pins import Pin, key_of, locate, pin_files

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


def attach(kind: str, source: str, name: str, files: Sequence[Path], replace: bool) -> list[Pin]:
    """Pin the files. Where the same ones are pinned already, as at a second site, only their place is noted."""
    secret = _source_key(source) if kind == "corpus" else ""
    with FileLock(site_store() / "attached.lock"):  # or of two commands at once, one would lose its entry
        present, content = attached_pins(kind, source), load_settings(Path(FILE), Attached).model_dump()
        if not (pins := pin_files(files, [] if replace else present.get(name, []), secret)):
            doubt = ", or ones that this site cannot check (add the source first, if it has files)" * (secret is None)
            raise UserError(f"{kind} {name} already pins other files{doubt}; choose another name, or pass --replace")
        content[kind] = content[kind] or {}
        content[kind][source] = (content[kind].get(source) or {}) | {name: [pinned.model_dump() for pinned in pins]}
        write_text(Path(FILE), HEADER + yaml.safe_dump(content, sort_keys=False, allow_unicode=True))
    return pins


def _source_key(source: str) -> str | None:
    """A whole corpus may be one passage, so its key takes in that of the source, where this site has one."""
    return next((key_of(project_root(), pin.sha256) for pin in load_source(source).files), None)
