"""Linear maps, dropout and embeddings that are quick on a CPU."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from controlarm.arrays.products import inner_products

# Below this many multiplications, the call into the faster library costs more than it saves.
_LARGE_PRODUCT = 2**22


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    if not x.is_cpu or x.numel() * len(weight) < _LARGE_PRODUCT:
        return nn.functional.linear(x, weight, bias)
    product: Tensor = _Product.apply(x.reshape(-1, x.shape[-1]), weight, bias)  # type: ignore[no-untyped-call]
    return product.view(*x.shape[:-1], -1)


class _Product(torch.autograd.Function):
    """The faster library compiles and keeps code for each shape that it meets, which takes longer than the product.

    Batches differ in their number of tokens, so it only ever sees round numbers of rows.
    """

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(x, weight)
        missing = -len(x) % _row_step(len(x))
        padded = torch.cat([x, x.new_zeros(missing, x.shape[1])]) if missing else x
        product = inner_products(padded, weight).resize_(len(x), len(weight))
        return product if bias is None else product.add_(bias)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor | None]:
        x, weight = ctx.saved_tensors
        gradient, cut = gradient.contiguous(), len(x) - len(x) % _row_step(len(x)) or len(x)
        of_x = inner_products(gradient[:cut], weight.T)
        # The first factor gets copied and the second does not, so the narrower one goes first.
        if x.shape[1] < gradient.shape[1]:
            of_weight = inner_products(x[:cut].T, gradient[:cut].T).T
        else:
            of_weight = inner_products(gradient[:cut].T, x[:cut].T)
        if cut < len(x):
            of_x = torch.cat([of_x, gradient[cut:] @ weight])
            of_weight.addmm_(gradient[cut:].T, x[cut:])
        return of_x, of_weight, gradient.sum(dim=0) if ctx.needs_input_grad[2] else None


def _row_step(rows: int) -> int:
    """A power of two, at most a sixteenth of the rows unless they are few."""
    return max(8, (1 << rows.bit_length()) // 32)


class Linear(nn.Linear):
    def forward(self, x: Tensor) -> Tensor:
        return linear(x, self.weight, self.bias)


class Dropout(nn.Dropout):
    """On a CPU, drawing the random numbers is most of the cost, so each 64 bits decide four elements."""

    def forward(self, x: Tensor) -> Tensor:
        if not (self.training and x.is_cpu and 0 < self.p < 1):
            return super().forward(x)
        draws = torch.empty(-(-x.numel() // 4), dtype=torch.int64).random_(-(2**63), None).view(torch.int16)
        dropped = int(self.p * 2**16)
        kept = draws[: x.numel()].view(x.shape) >= dropped - 2**15
        return x * kept.to(x.dtype).mul_(2**16 / (2**16 - dropped))


class TokenEmbedding(nn.Module):
    """Tokens plus sinusoidal positions, and by the same weights, logits."""

    def __init__(self, vocabulary: int, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(vocabulary, width) / math.sqrt(width))
        self.frequencies: Tensor
        self.register_buffer("frequencies", 10_000 ** -(torch.arange(0, width, 2) / width), persistent=False)

    def forward(self, ids: Tensor, start: int = 0) -> Tensor:
        """[text, position] to [text, position, width], where the first position is `start`."""
        angles = torch.arange(start, start + ids.shape[1], device=ids.device)[:, None] * self.frequencies
        positions = torch.cat([angles.sin(), angles.cos()], dim=1)
        return positions.add(nn.functional.embedding(ids, self.weight), alpha=math.sqrt(self.weight.shape[1]))

    def logits(self, hidden: Tensor) -> Tensor:
        return linear(hidden, self.weight)
