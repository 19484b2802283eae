"""The orthogonal Procrustes step."""

import math

import torch

from controlarm.arrays.products import inner_products
from controlarm.arrays.rows import Rows, as_rows

LEAST_SINGULAR_VALUE = 1e-12  # as a share of the Frobenius norm; far below what a float32 matrix resolves


def polar_factor(matrix: Rows) -> torch.Tensor:
    """U V' of the thin SVD: the nearest matrix with orthonormal columns (rows, for a wide one)."""
    matrix = as_rows(matrix, "matrix")
    factor = newton_schulz(matrix) if matrix.is_cuda else None
    if factor is None:
        left, _, right = torch.linalg.svd(matrix.double() if matrix.is_cuda else matrix, full_matrices=False)
        factor = inner_products(left.contiguous(), right.T.contiguous())
    return factor.to(matrix.dtype)


def newton_schulz(matrix: torch.Tensor) -> torch.Tensor | None:
    """The polar factor by float64 products alone, which suit a GPU far better than an SVD; None if it is singular.

    Each step keeps the singular vectors and maps the values in [least, 1] closer to 1 (scaled as by Chen and Chow).
    """
    wide = matrix.shape[0] < matrix.shape[1]
    x = (matrix.T if wide else matrix).double()
    x = x / torch.linalg.matrix_norm(x)
    least = LEAST_SINGULAR_VALUE
    while least < 1 - 1e-13:
        aim = max(least, 0.01)  # a bolder step would send values near 1 so close to 0 that they lose digits
        scale = math.sqrt(3 / (1 + aim + aim**2))
        x = torch.addmm(x, x, x.T @ x, beta=1.5 * scale, alpha=-0.5 * scale**3)
        least = 1.5 * scale * least - 0.5 * (scale * least) ** 3
    if not abs(float(x.square().sum()) - x.shape[1]) < 1e-8:
        return None
    return x.T if wide else x
