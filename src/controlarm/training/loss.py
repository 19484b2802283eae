"""What a model answers for a batch."""

from dataclasses import dataclass
from typing import Any

import torch


@dataclass(frozen=True)
class Loss:
    """`objective` is minimised. `cross_entropy` is the unsmoothed sum over `targets` tokens, which is monitored."""

    objective: torch.Tensor
    cross_entropy: torch.Tensor
    targets: int


def token_loss(logits: torch.Tensor, targets: torch.Tensor, smoothing: float = 0.0) -> Loss:
    """The mean loss of [token, vocabulary] logits or log-probabilities. Leave padding out before computing them."""
    objective, summed = _CrossEntropy.apply(logits, targets, smoothing)  # type: ignore[no-untyped-call]
    return Loss(objective, summed, len(targets))


class _CrossEntropy(torch.autograd.Function):
    """The logits are the largest array of a step. Here their gradient is made in place, where torch makes three."""

    @staticmethod
    def forward(
        ctx: Any, logits: torch.Tensor, targets: torch.Tensor, smoothing: float
    ) -> tuple[torch.Tensor, torch.Tensor]:
        log_probabilities = logits.log_softmax(dim=1, dtype=torch.float32)
        summed = -log_probabilities.gather(1, targets[:, None]).sum()
        objective = summed / len(targets)
        if smoothing:
            objective = (1 - smoothing) * objective - smoothing * log_probabilities.mean()
        ctx.save_for_backward(log_probabilities, targets[:, None])
        ctx.smoothing = smoothing
        ctx.mark_non_differentiable(summed)
        return objective, summed

    @staticmethod
    def backward(ctx: Any, of_objective: torch.Tensor, _: torch.Tensor) -> tuple[torch.Tensor, None, None]:
        log_probabilities, targets = ctx.saved_tensors
        gradient = log_probabilities.exp_()
        if ctx.smoothing:
            gradient -= ctx.smoothing / gradient.shape[1]
        gradient.scatter_(1, targets, gradient.gather(1, targets) - (1 - ctx.smoothing))
        return gradient.mul_(of_objective / len(targets)), None, None
