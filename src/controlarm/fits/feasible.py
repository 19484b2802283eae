"""Refusals for fits that cannot succeed. They come before the lock and the first fit, which cannot be taken back."""

from collections.abc import Mapping, Sized
from pathlib import Path
from typing import Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from controlarm.errors import UserError
from controlarm.settings import Settings
from controlarm.sources.reduced import width_of


class AlignerSettings(Settings):
    clusters: int = Field(ge=2)
    restarts: PositiveInt
    batch_size: PositiveInt
    iterations: NonNegativeInt
    solvers: Literal["fast", "published"] = "fast"


def require_rows(aligner: AlignerSettings, rows: Mapping[str, Sized]) -> None:
    for name, each in rows.items():
        if (fewest := min(len(each), aligner.batch_size)) < aligner.clusters:
            raise UserError(
                f"{aligner.clusters} clusters need as many rows, and a batch of {name} has {fewest}; "
                "lower aligner.clusters in the profile, or use more rows"
            )


def common_width(folder: Path, side: str) -> int:
    """Of the side x or y, whose two roles lie in `folder`."""
    train, validation = (width_of(folder / f"{split}_{side}") for split in ("train", "validation"))
    if train != validation:
        raise UserError(
            f"train_{side} is {train} wide and validation_{side} is {validation}; embed both with one encoder"
        )
    return train
