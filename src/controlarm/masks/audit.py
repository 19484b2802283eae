"""Does a set of training rows share known sources with the validation items or the training images?"""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from controlarm.errors import UserError
from controlarm.masks.arms import DISJOINT, HOLDOUT, Arm
from controlarm.sources.identity import SPLITS, rows_of, shares_source

PASSED, OVERLAPS, NOT_CHECKABLE = "no known overlap", "overlaps", "not checkable"


def audit_rows(identity: pl.DataFrame, arm: Arm, x_rows: ArrayLike, y_rows: ArrayLike) -> dict[str, Any]:
    """Count the overlaps of these rows, and fail if the arm must not have them."""
    all_x, all_y, validation = (rows_of(identity, split) for split in SPLITS)
    x, y = all_x[np.asarray(x_rows, int)], all_y[np.asarray(y_rows, int)]
    in_validation, in_training = shares_source(y, validation), shares_source(y, x)
    x_in_validation = shares_source(x, validation)
    leaks = {
        HOLDOUT: pl.concat([x.filter(x_in_validation), y.filter(in_validation)]),
        DISJOINT: y.filter(in_training),
    }
    checks = {}
    for check, other in (HOLDOUT, validation), (DISJOINT, all_x):
        if check in arm.checks and len(leaks[check]):
            first = leaks[check].row(0, named=True)
            raise UserError(
                f"arm {arm.name} fails the {check} check: {len(leaks[check]):,} training rows share a source with "
                f"{other['split'][0]}, the first being {first['split']} row {first['row']} ({first['source']}); "
                "masks remove train_y rows only, so take any such train_x rows out of the source"
            )
        # The whole population decides this: an arm left with unknown rows alone has passed, at 100% unknown.
        comparable = all_y["known"].any() and other["known"].any()
        checks[check] = {
            "result": OVERLAPS if len(leaks[check]) else PASSED if comparable else NOT_CHECKABLE,
            "required": check in arm.checks,
            "unknown_share": _unknown_share(y),
            "other_side_unknown_share": _unknown_share(validation if check == HOLDOUT else x),
        }
    return {
        "train_x_rows": len(x),
        "train_y_rows": len(y),
        "train_y_sources": y["source"].n_unique(),
        "in_validation": int(in_validation.sum()),
        "in_training": int(in_training.sum()),
        "unknown": int((~y["known"]).sum()),
        "train_x_in_validation": int(x_in_validation.sum()),
        "checks": checks,
    }


def _unknown_share(rows: pl.DataFrame) -> float:
    return int((~rows["known"]).sum()) / max(len(rows), 1)
