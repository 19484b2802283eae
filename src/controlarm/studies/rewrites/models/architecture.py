"""All that settles a network, as plain values."""

from dataclasses import dataclass

from controlarm.training.shape import Shape


@dataclass(frozen=True)
class Architecture:
    """M1 has none of the parts, M2 has `copy`, and M3 has all. The other parts weigh a loss; 0 is off.

    A model that can copy also has `follow`, unless it was stored by version 0.1.
    """

    shape: Shape
    vocabulary: int
    smoothing: float = 0.0
    copy: bool = False
    style: float = 0.0
    adversary: float = 0.0
    factual: float = 0.0
    contrastive: float = 0.0
    variants: int = 1
    follow: bool = False
