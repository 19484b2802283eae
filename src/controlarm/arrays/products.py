"""Matrices of inner products."""

import platform

import torch

# torch.mm calls MKL, which runs at half speed on AMD processors; oneDNN picks its code by instruction set alone.
_ONEDNN = torch.backends.mkldnn.is_available() and platform.machine().lower() in ("x86_64", "amd64")


def inner_products(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    """a b', in the precision of the inputs."""
    if _ONEDNN and a.is_cpu and a.dtype == torch.float32:
        product: torch.Tensor = torch.ops.mkldnn._linear_pointwise(a, b, None, "none", [], "")
        return product
    return a @ b.T
