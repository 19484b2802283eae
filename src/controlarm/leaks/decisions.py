"""A reviewer's decisions. The files stay at this site, and conf/review.yaml pins them by SHA-256."""

from pathlib import Path
from typing import Literal

import yaml
from pydantic import Field, RootModel

from controlarm.provenance.atomic import write_text
from controlarm.provenance.formats import read_record
from controlarm.provenance.hashes import sha256_file
from controlarm.provenance.pins import Pinned, Place
from controlarm.settings import Settings, load_settings, parse_settings

FORMAT_VERSION = 1
PINS = "conf/review.yaml"

Verdict = Literal["same", "different", "unsure"]


class Decisions(Settings):
    source: str
    decisions: dict[str, Verdict] = Field(min_length=1)


class Pin(Pinned):
    """`fits_before` is above 0 if the source had results when the file was added, which could have been seen."""

    fits_before: int


class Pins(RootModel[dict[str, list[Pin]] | None]):
    pass


def read_decisions(path: Path) -> Decisions:
    return parse_settings(read_record(path, FORMAT_VERSION), Decisions, path)


def pins_of(root: Path) -> dict[str, list[Pin]]:
    return load_settings(root / PINS, Pins).root or {}


def add_decisions(root: Path, path: Path, source: str, fits_before: int) -> None:
    """Keep the file at this site, and pin it unless it is pinned."""
    sha256, pins = sha256_file(path), pins_of(root)
    _place(root, sha256).remember(path)
    if all(pin.sha256 != sha256 for pin in pins.setdefault(source, [])):
        pins[source].append(Pin(sha256=sha256, fits_before=fits_before))
        comments = [line for line in (root / PINS).read_text("utf-8").splitlines(True) if line.startswith("#")]
        write_text(root / PINS, "".join(comments) + yaml.safe_dump(Pins(pins).model_dump(), sort_keys=False))


def pinned_verdicts(root: Path, source: str) -> dict[str, tuple[Verdict, bool]]:
    """By pair id, the latest verdict, and whether it was reached before any fit."""
    verdicts: dict[str, tuple[Verdict, bool]] = {}
    for pin in pins_of(root).get(source, []):
        path = _place(root, pin.sha256).locate(pin.sha256)
        for pair, verdict in read_decisions(path).decisions.items():
            if pair not in verdicts or verdicts[pair][0] != verdict:
                verdicts[pair] = verdict, not pin.fits_before
    return verdicts


def _place(root: Path, sha256: str) -> Place:
    return Place(root, "decisions", sha256, "controlarm review FILE", f"{sha256[:12]}, which {PINS} pins")
