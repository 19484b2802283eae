"""What every fit of a run shares: the gallery, three query samples, each mask's capped rows, and their audits.

data/selection holds selection.json, rows.npz and queries.npz.
"""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from controlarm.errors import UserError
from controlarm.masks.arms import Arm
from controlarm.masks.mask import parse_arm
from controlarm.provenance.atomic import write_bytes
from controlarm.provenance.formats import npz_bytes, read_npz, read_record, write_json
from controlarm.provenance.hashes import sha256_file

FORMAT_VERSION = 1
STRATA = {"clean": "never_known_spc_overlap", "all": "all", "exposed": "original_spc_overlap"}

RowNumbers = NDArray[np.int32]


@dataclass(frozen=True)
class SelectedMask:
    """`audits` has `population` (the whole mask) and `selected` (its capped rows), as masks/audit.py makes them."""

    name: str
    arm: Arm
    selection_seed: int | None
    mask_sha256: str
    method: dict[str, Any]
    audits: dict[str, dict[str, Any]]


@dataclass(frozen=True)
class Selection:
    """`rows` has `train_x`, each mask's name, and any known `pairs`. `queries` has validation rows under these names:

    - `clean`, `all`, `exposed`: the query samples, the same for every fit;
    - `gallery`: every validation row; `clean_gallery`: those with no known source among the original texts;
    - `group`: for each validation row, a number shared by the rows of one source or duplicate group.
    """

    row_identity_sha256: str
    masks: list[SelectedMask]
    rows: dict[str, RowNumbers]
    queries: dict[str, RowNumbers]

    @property
    def arms(self) -> list[Arm]:
        return list(dict.fromkeys(mask.arm for mask in self.masks))

    @property
    def halved(self) -> bool:
        """Whether every mask is capped to at most half its rows, as a pilot's must be to give nothing away."""
        return all(2 * len(self.rows[mask.name]) <= mask.audits["population"]["train_y_rows"] for mask in self.masks)

    @property
    def ranked(self) -> RowNumbers:
        """The validation rows that are in any query sample, ascending."""
        return np.unique(np.concatenate([self.queries[stratum] for stratum in STRATA]))

    @property
    def populations(self) -> dict[str, int]:
        """The size of each stratum before any cap."""
        everything, clean = len(self.queries["gallery"]), len(self.queries["clean_gallery"])
        return {"clean": clean, "all": everything, "exposed": everything - clean}


def write_selection(selection: Selection, folder: Path) -> None:
    arrays = {"rows.npz": selection.rows, "queries.npz": selection.queries}
    for name, bundle in arrays.items():
        write_bytes(folder / name, npz_bytes(bundle))
    strata = {
        stratum: {
            "name": name,
            "population": selection.populations[stratum],
            "queries": len(selection.queries[stratum]),
        }
        for stratum, name in STRATA.items()
    }
    record = {
        "format_version": FORMAT_VERSION,
        "row_identity_sha256": selection.row_identity_sha256,
        "files": {name: sha256_file(folder / name) for name in arrays},
        "strata": strata,
        "masks": [asdict(mask) | {"diagnostic_only": mask.arm.diagnostic_only} for mask in selection.masks],
    }
    write_json(folder / "selection.json", record)


def read_selection(folder: Path) -> Selection:
    record = read_record(folder / "selection.json", FORMAT_VERSION)
    check_files(folder, record["files"], "select")
    masks = [
        SelectedMask(
            mask["name"],
            parse_arm(mask["arm"]),
            mask["selection_seed"],
            mask["mask_sha256"],
            mask["method"],
            mask["audits"],
        )
        for mask in record["masks"]
    ]
    return Selection(
        record["row_identity_sha256"], masks, read_npz(folder / "rows.npz"), read_npz(folder / "queries.npz")
    )


def check_files(folder: Path, hashes: dict[str, str], stage: str) -> None:
    for name, expected in hashes.items():
        if sha256_file(folder / name) != expected:
            raise UserError(f"{folder / name} does not have its recorded SHA-256; run `dvc repro --force -s {stage}`")
