"""Parts of the networks' objective."""

from typing import Any

import torch
from torch import Tensor, nn

from controlarm.training.layers import Linear

TEMPERATURE = 0.1
NO_VARIANT = -1
NEVER = -1e9  # a logit without a chance, yet finite, so that no gradient is NaN


def summarise_logits(logits: Tensor, targets: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """By token, from [token, vocabulary]: the logsumexp of its logits, its target's logit, and its mean logit."""
    summaries: tuple[Tensor, Tensor, Tensor] = _Summaries.apply(logits, targets[:, None])  # type: ignore[no-untyped-call]
    return summaries


class _Summaries(torch.autograd.Function):
    """The logits are the largest array of a step, so the gradient of all three is made in one, in place."""

    @staticmethod
    def forward(ctx: Any, logits: Tensor, targets: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        log_chances = logits.log_softmax(dim=1, dtype=torch.float32)
        ctx.save_for_backward(log_chances, targets)
        true = logits.gather(1, targets)[:, 0].float()
        return true - log_chances.gather(1, targets)[:, 0], true, logits.mean(dim=1, dtype=torch.float32)

    @staticmethod
    def backward(ctx: Any, of_total: Tensor, of_true: Tensor, of_mean: Tensor) -> tuple[Tensor, None]:
        log_chances, targets = ctx.saved_tensors
        gradient = log_chances.exp_().mul_(of_total[:, None]).add_(of_mean[:, None] / log_chances.shape[1])
        return gradient.scatter_(1, targets, gradient.gather(1, targets) + of_true[:, None]), None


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
