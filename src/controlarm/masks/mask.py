"""A mask, and its file. Every load checks the hashes."""

from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from controlarm.errors import UserError
from controlarm.masks.arms import Arm, mask_name
from controlarm.provenance.formats import DamagedError, read_record, write_json
from controlarm.provenance.hashes import sha256_json

FORMAT_VERSION = 1
HASHED = ("variant", "selection_seed", "row_identity_sha256", "train_y_indices")
REMEDY = "run `controlarm verify --mend`, which derives it from this site's own rows"


@dataclass(frozen=True)
class Mask:
    """The training-text rows that an arm keeps, ascending from 0. `method` records how they were chosen."""

    arm: Arm
    selection_seed: int | None
    row_identity_sha256: str
    train_y_indices: list[int]
    method: dict[str, Any] = field(default_factory=dict)

    @property
    def variant(self) -> str:
        return self.arm.variant

    @property
    def name(self) -> str:
        return mask_name(self.arm, self.selection_seed)

    @cached_property
    def sha256(self) -> str:
        return sha256_json({key: getattr(self, key) for key in HASHED})


def write_mask(mask: Mask, folder: Path) -> None:
    record = {
        "format_version": FORMAT_VERSION,
        "arm": asdict(mask.arm),
        "diagnostic_only": mask.arm.diagnostic_only,
        "method": mask.method,
        "mask_sha256": mask.sha256,
    }
    write_json(folder / f"{mask.name}.json", record | {key: getattr(mask, key) for key in HASHED}, indent=None)


def read_mask(path: Path, row_identity_sha256: str | None) -> Mask:
    """Read an intact mask of the rows with this hash. None skips that last check, where a site has no rows."""
    try:
        record = read_record(path, FORMAT_VERSION)
        mask = Mask(parse_arm(record["arm"]), method=record["method"], **{key: record[key] for key in HASHED[1:]})
        intact = mask.sha256 == record["mask_sha256"] and mask.variant == record["variant"]
    except DamagedError as error:
        raise UserError(f"{path} is corrupted: it is no longer a mask file; {REMEDY}") from error
    except (KeyError, TypeError) as error:
        raise UserError(f"{path} is damaged: a field is missing or wrong ({error}); {REMEDY}") from error
    if not intact:
        raise UserError(f"{path} is corrupted or was edited: its content does not have its mask_sha256; {REMEDY}")
    if mask.name != path.stem:
        raise UserError(f"{path} holds another mask, {mask.name}; {REMEDY}")
    if row_identity_sha256 not in (None, mask.row_identity_sha256):
        raise UserError(
            f"{path} is a mask for other rows: its row identity is {mask.row_identity_sha256[:12]} and this site's is "
            f"{str(row_identity_sha256)[:12]}; use the source that it was made from, or {REMEDY}"
        )
    return mask


def parse_arm(fields: dict[str, Any]) -> Arm:
    return replace(Arm(**fields), checks=tuple(fields["checks"]))
