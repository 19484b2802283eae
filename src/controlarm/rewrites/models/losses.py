"""The parts of M3's objective that act on the encoder's summary of a rewrite."""

import torch
from torch import Tensor, nn

from controlarm.training.layers import Linear

TEMPERATURE = 0.1
NO_VARIANT = -1
NEVER = -1e9  # a logit without a chance, yet finite, so that no gradient is NaN


def small_head(width: int, outputs: int) -> nn.Module:
    return nn.Sequential(Linear(width, width), nn.ReLU(), Linear(width, outputs))


def adversary_loss(adversary: nn.Module, summary: Tensor, variants: Tensor, weight: float) -> Tensor:
    """The adversary learns to name the variant. The encoder gets that gradient reversed, and scaled by `weight`."""
    reversed_gradient = summary.detach() - weight * (summary - summary.detach())
    summed = nn.functional.cross_entropy(
        adversary(reversed_gradient), variants, ignore_index=NO_VARIANT, reduction="sum"
    )
    return summed / len(variants)


def contrastive_loss(vectors: Tensor, passages: Tensor) -> Tensor:
    """InfoNCE: among the batch's other rewrites, each should pick out those of its own original."""
    unit = nn.functional.normalize(vectors.float(), dim=1)
    itself = torch.eye(len(unit), dtype=torch.bool, device=unit.device)
    chances = (unit @ unit.T / TEMPERATURE).masked_fill(itself, NEVER).log_softmax(dim=1)
    partners = (passages[:, None] == passages) & ~itself
    return -(chances * partners).sum() / partners.sum().clamp(min=1)
