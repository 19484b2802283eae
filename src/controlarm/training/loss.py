"""What a model answers for a batch."""

from dataclasses import dataclass

import torch


@dataclass(frozen=True)
class Loss:
    """`objective` is minimised. `cross_entropy` is the unsmoothed sum over `targets` tokens, which is monitored."""

    objective: torch.Tensor
    cross_entropy: torch.Tensor
    targets: int


def token_loss(logits: torch.Tensor, targets: torch.Tensor, smoothing: float = 0.0) -> Loss:
    """The mean loss of [token, vocabulary] logits or log-probabilities. Leave padding out before computing them."""
    log_probabilities = logits.log_softmax(dim=1, dtype=torch.float32)
    summed = torch.nn.functional.nll_loss(log_probabilities, targets, reduction="sum")
    objective = summed / len(targets)
    if smoothing:
        objective = (1 - smoothing) * objective - smoothing / log_probabilities.numel() * log_probabilities.sum()
    return Loss(objective, summed.detach(), len(targets))
