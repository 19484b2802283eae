"""All that one fit is told."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Task:
    """Row numbers are ascending. `x`, `y` and the two validation fields name arrays of the run.

    `outcome` identifies the result whatever code or device computes it; the lock asks whether it was seen.
    A `self_check` shares no work with other fits, and also ranks permuted targets.
    """

    outcome: str
    aligner: dict[str, Any]
    seed: int
    x_rows: NDArray[np.int32]
    y_rows: NDArray[np.int32]
    queries: NDArray[np.int32]
    clean_gallery: NDArray[np.int32]
    self_check: bool = False
    x: str = "train_x"
    y: str = "train_y"
    validation_x: str = "validation_x"
    validation_y: str = "validation_y"
