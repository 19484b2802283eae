"""Every call into torch's private operations, which may change with any release of it.

Each is tried once on a case whose answer is known. Where it is missing or wrong, a public operation takes its place.
"""

import functools
import platform
from collections.abc import Callable
from typing import Any

import torch

TYPICAL_ROWS = 1024


def onednn_linear(rows: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None = None) -> torch.Tensor:
    """`torch.nn.functional.linear`, which calls MKL and so runs at half speed on AMD processors, through oneDNN."""
    return (_linear if _linear_works(rows.dtype) else torch.nn.functional.linear)(rows, weight, bias)


def onednn_packed(weight: torch.Tensor) -> torch.Tensor:
    """A linear layer's weight in the layout that `onednn_linear` would otherwise make for every product."""
    return _packed(weight) if _linear_works(weight.dtype) and _packing_works(weight.dtype) else weight


def onednn_has_bfloat16() -> bool:
    return _linear_works(torch.bfloat16)


def processor_has(*features: str) -> bool:
    """Whether it has any of these, such as `avx512_vnni`. That says what is quick, and never what is exact."""
    cpu: Any = torch.cpu
    if hasattr(cpu, "get_capabilities"):
        return any(cpu.get_capabilities().get(feature) for feature in features)
    older = {"avx512_vnni": "vnni", "amx_bf16": "amx_tile"}
    return any(getattr(cpu, f"_is_{older.get(feature, feature)}_supported", bool)() for feature in features)


def int8_product(left: torch.Tensor, right: torch.Tensor, out: torch.Tensor) -> None:
    """The exact product of codes from -127 to 127, as int32."""
    if left.shape[1] > 1 and int8_is_exact():  # torch's own is wrong at width 1
        torch._int_mm(left, right, out=out)
    else:
        out.copy_(left.double() @ right.double())


@functools.cache
def int8_is_exact() -> bool:
    """Without VNNI, or when told not to use it, oneDNN adds pairs of products in 16 bits, which saturate."""
    signs = torch.tensor([[1, 1], [1, -1], [-1, 1], [-1, -1]])
    codes = (127 * signs).repeat(64, 128).to(torch.int8)  # every pair of extremes meets every other

    def agrees(rows: int, columns: int) -> bool:
        left, right, out = codes[:rows], codes[:columns].T, torch.empty(rows, columns, dtype=torch.int32)
        torch._int_mm(left, right, out=out)
        return torch.equal(out.double(), left.double() @ right.double())

    return _passes(lambda: agrees(256, 256) and agrees(1, 255) and agrees(255, 1))  # each shape has its own code


@functools.cache
def _linear_works(dtype: torch.dtype) -> bool:
    x86 = platform.machine().lower() in ("x86_64", "amd64")
    return x86 and _passes(lambda: _is_linear(_linear, dtype))


@functools.cache
def _packing_works(dtype: torch.dtype) -> bool:
    return _passes(lambda: _is_linear(lambda rows, weight, bias: _linear(rows, _packed(weight), bias), dtype))


def _is_linear(function: Callable[..., torch.Tensor], dtype: torch.dtype) -> bool:
    whole = torch.arange(24 * 20, device="cpu").reshape(24, 20) ** 2 % 7 - 3  # sums that even bfloat16 holds exactly
    parts = whole[:7], whole[7:], whole[0, :17]
    found = function(*(part.to(dtype) for part in parts))
    return torch.equal(found.long(), parts[0] @ parts[1].T + parts[2])


def _passes(check: Callable[[], bool]) -> bool:
    try:
        return check()
    except (AttributeError, RuntimeError, TypeError):
        return False


def _linear(rows: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None) -> torch.Tensor:
    product: torch.Tensor = torch.ops.mkldnn._linear_pointwise(rows, weight, bias, "none", [], "")
    return product


def _packed(weight: torch.Tensor) -> torch.Tensor:
    packed: torch.Tensor = torch.ops.mkldnn._reorder_linear_weight(weight.contiguous(), TYPICAL_ROWS)
    return packed
