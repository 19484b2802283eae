"""All that one fit is told."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from controlarm.errors import UserError
from controlarm.fits.method import Method, Traits
from controlarm.provenance.hashes import sha256_array, sha256_json

TEXTS = ".json.npy"  # an array with this ending holds the bytes of a JSON list of texts


@dataclass(frozen=True)
class Task:
    """`arrays` are .npy files by role: train_x, train_y, validation_x and validation_y. Row numbers are ascending.

    `labels` describe the fit in the index. A `self_check` shares no work with other fits, and also ranks permuted
    targets. `pairs` [n, 2] are the known pairs of the whole source, by its row numbers.
    """

    method: Method
    seed: int
    arrays: Mapping[Any, Path]
    x_rows: NDArray[np.int32]
    y_rows: NDArray[np.int32]
    queries: NDArray[np.int32]
    clean_gallery: NDArray[np.int32]
    labels: Mapping[str, Any] = field(default_factory=dict)
    self_check: bool = False
    pairs: NDArray[np.int32] | None = None

    @property
    def kept_pairs(self) -> NDArray[np.int64] | None:
        """The pairs of which the fit has both rows, by their places among its rows; None if there are none."""
        if self.pairs is None:
            return None
        x, y = self.pairs[np.isin(self.pairs[:, 0], self.x_rows) & np.isin(self.pairs[:, 1], self.y_rows)].T
        return np.column_stack([self.x_rows.searchsorted(x), self.y_rows.searchsorted(y)]) if len(x) else None

    def traits(self, name: str = "a fit") -> Traits:
        """This refuses a fit that cannot succeed, so ask before the lock and the first fit: neither can be undone."""
        try:
            return self.method.traits(len(self.x_rows), len(self.y_rows))
        except UserError as error:
            raise UserError(f"{name}: {error}") from error

    def outcome_id(self, array_hashes: Sequence[str]) -> str:
        """What makes two fits the same result, whatever study, code or device ran them."""
        result = self.traits().result or [self.method.name, self.method.settings]
        return sha256_json([list(array_hashes), result, *self._training_hashes(), self.seed])

    def key(self, array_hashes: Sequence[str], code: str) -> str:
        """All that the fit's bytes depend on, on one platform."""
        rows = [*self._training_hashes(), *map(sha256_array, (self.queries, self.clean_gallery))]
        method = self.method.name, self.method.code, self.method.settings
        return sha256_json([code, list(array_hashes), rows, method, self.seed, self.self_check])

    def _training_hashes(self) -> list[str]:
        return [sha256_array(rows) for rows in (self.x_rows, self.y_rows, self.kept_pairs) if rows is not None]
