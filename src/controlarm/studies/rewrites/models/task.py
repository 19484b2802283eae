"""All that one training run is told, and what it is made into."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from controlarm.studies.rewrites.systems.settings import Blueprint

if TYPE_CHECKING:
    from torch import nn

    from controlarm.training.batches import Batch, Examples, Opening


@dataclass(frozen=True)
class Task:
    """`training` is from train and `validation` from val. The `canaries` are the rows to insert, repeats and all."""

    name: str
    blueprint: Blueprint
    seed: int
    training: pl.DataFrame
    validation: pl.DataFrame
    canaries: pl.DataFrame
    code_sha256: str
    pretrained_sha256: str | None
    checkpoints: Path | None


@dataclass(frozen=True)
class Course:
    """`files` and `configuration` are what, beside the weights, is needed to load the model again.

    `finish` makes those files that depend on the trained model.
    """

    build: Callable[[], "nn.Module"]
    build_unsmoothed: Callable[[], "nn.Module"]
    gate_learning_rate: float
    training: "Examples"
    validation: "Examples"
    configuration: dict[str, Any]
    files: dict[str, bytes]
    gate_batch: "Batch"
    opening: "Opening | None" = None
    finish: Callable[["nn.Module"], dict[str, bytes]] = lambda _: {}
