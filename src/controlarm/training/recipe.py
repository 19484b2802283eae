"""What a study may choose about a training run, and the learning-rate schedule."""

import math
from dataclasses import dataclass

from controlarm.errors import UserError


@dataclass(frozen=True)
class Recipe:
    """`batch_tokens` counts padding too. Training stops after `patience` validations in a row without a new best."""

    steps: int
    warmup_steps: int
    learning_rate: float
    batch_tokens: int
    validate_every: int
    patience: int
    weight_decay: float = 0.01

    def __post_init__(self) -> None:
        for name in ("steps", "learning_rate", "batch_tokens", "validate_every", "patience"):
            if not getattr(self, name) > 0:
                raise UserError(f"{name} is {getattr(self, name)}; set it above 0")
        if not 0 <= self.warmup_steps < self.steps:
            raise UserError(f"warmup_steps is {self.warmup_steps}; set it from 0 to below steps, which is {self.steps}")
        if not self.weight_decay >= 0:
            raise UserError(f"weight_decay is {self.weight_decay}; set it to 0 or more")

    def learning_rate_at(self, step: int) -> float:
        """A linear warm-up, then a cosine from the peak to a tenth of it. Steps count from 0."""
        if step < self.warmup_steps:
            return self.learning_rate * (step + 1) / self.warmup_steps
        decayed = min(1, (step - self.warmup_steps) / (self.steps - self.warmup_steps))
        return self.learning_rate * (0.1 + 0.45 * (1 + math.cos(math.pi * decayed)))
