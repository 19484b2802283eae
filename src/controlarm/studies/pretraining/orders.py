"""All that the jobs of one encoder are told. No torch here, so that a stage whose jobs are stored is quick."""

from dataclasses import dataclass
from pathlib import Path

from controlarm.training.recipe import Recipe
from controlarm.training.shape import Shape


@dataclass(frozen=True)
class Specification:
    objective: str
    vocabulary: int
    shape: Shape
    masked_share: float


@dataclass(frozen=True)
class Training:
    """`gated` are the objectives of the whole study, all of which must pass the gate before any is trained."""

    name: str
    specification: Specification
    corpus: str
    seed: int
    recipe: Recipe
    gated: tuple[str, ...]
    code_sha256: str
    checkpoints: Path | None


@dataclass(frozen=True)
class Embedding:
    specification: Specification
    corpus: str
    seed: int
    weights: bytes
