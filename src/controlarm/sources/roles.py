"""The four embedding caches of a source, and the rows that each must have."""

from typing import Literal

Role = Literal["train_x", "train_y", "validation_x", "validation_y"]

SPLIT_OF_ROLE: dict[Role, str] = {
    "train_x": "train_x",
    "train_y": "train_y",
    "validation_x": "validation",
    "validation_y": "validation",
}
ROLES = tuple(SPLIT_OF_ROLE)
