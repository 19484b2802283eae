"""Every call into torch's private operations, which may change with any release of it."""

import torch

TYPICAL_ROWS = 1024


def onednn_linear(rows: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None = None) -> torch.Tensor:
    product: torch.Tensor = torch.ops.mkldnn._linear_pointwise(rows, weight, bias, "none", [], "")
    return product


def onednn_packed(weight: torch.Tensor) -> torch.Tensor:
    """A linear layer's weight in the layout that `onednn_linear` would otherwise make for every product."""
    packed: torch.Tensor = torch.ops.mkldnn._reorder_linear_weight(weight.contiguous(), TYPICAL_ROWS)
    return packed


def onednn_has_bfloat16() -> bool:
    return bool(torch.ops.mkldnn._is_mkldnn_bf16_supported())


def int8_product(left: torch.Tensor, right: torch.Tensor, out: torch.Tensor) -> None:
    """It is wrong at width 1."""
    torch._int_mm(left, right, out=out)
