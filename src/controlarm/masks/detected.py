"""What the near-duplicate detectors mean for each mask. With a detector on, data/selection holds it as detected.json.

The pairs themselves stay at the site. This record has only counts and validation rows, so it can be shared.
"""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from controlarm.masks.audit import OVERLAPS
from controlarm.masks.selection import SelectedMask, Selection
from controlarm.provenance.formats import read_record, write_json

FORMAT_VERSION = 1
FILE = "detected.json"
MATCHED = "detector match"


@dataclass(frozen=True)
class Detected:
    """`found` has the rows of found.csv, and `featureless` counts such images by split.

    `validation` lists the validation rows that match a training image or a text's image. `kept` counts, by mask, scope
    and check, the training rows that the mask keeps although a detector matched them.
    """

    found: list[dict[str, Any]]
    featureless: dict[str, int]
    validation: list[int]
    kept: dict[str, dict[str, dict[str, int]]]


def write_detected(detected: Detected | None, folder: Path) -> None:
    if detected:
        write_json(folder / FILE, {"format_version": FORMAT_VERSION, **asdict(detected)})
    else:
        (folder / FILE).unlink(missing_ok=True)


def read_detected(folder: Path) -> Detected | None:
    return Detected(**read_record(folder / FILE, FORMAT_VERSION)) if (folder / FILE).exists() else None


def with_detected(selection: Selection, detected: Detected | None) -> Selection:
    """No check of a mask passes while it keeps a row that a detector matched."""
    if not detected:
        return selection
    return replace(selection, masks=[_audited(mask, detected.kept[mask.name]) for mask in selection.masks])


def _audited(mask: SelectedMask, kept: dict[str, dict[str, int]]) -> SelectedMask:
    audits = {}
    for scope, audit in mask.audits.items():
        checks = {
            name: check | {"result": MATCHED} if kept[scope][name] and check["result"] != OVERLAPS else check
            for name, check in audit["checks"].items()
        }
        audits[scope] = audit | {"checks": checks}
    return replace(mask, audits=audits)
