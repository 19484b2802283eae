"""The orthogonal Procrustes step."""

import functools
import math
from collections.abc import Sequence

import torch

from controlarm.arrays.products import inner_products
from controlarm.arrays.rows import Rows, as_rows
from controlarm.provenance.streams import stream

# Shares of the Frobenius norm.
NUDGE = 2.0**-26  # a quarter of what rounding to float32 may do
LEAST_SINGULAR_VALUE = 1e-14


def polar_factor(matrix: Rows) -> torch.Tensor:
    """U V' of the thin SVD: the nearest matrix with orthonormal columns (rows, for a wide one)."""
    matrix = as_rows(matrix, "matrix")
    factor = newton_schulz(matrix) if matrix.is_cuda else None
    if factor is None:
        left, _, right = _svd(matrix.double() if matrix.is_cuda else matrix)
        factor = inner_products(left.contiguous(), right.T.contiguous())
    return factor.to(matrix.dtype)


def _svd(matrix: torch.Tensor) -> Sequence[torch.Tensor]:
    if not matrix.is_cpu or min(matrix.shape) < 512:
        return tuple(torch.linalg.svd(matrix, full_matrices=False))
    rows, columns = matrix.shape
    # Columns that lie a power of two apart collide in the cache. Householder's reflections keep zero rows zero.
    padded = torch.nn.functional.pad(matrix, (0, 0, 0, 8 * (rows >= columns)))
    if torch.get_num_threads() == 1:
        from scipy.linalg import svd  # on one core it takes a quarter less time than torch's

        left, values, right = map(torch.from_numpy, svd(padded.numpy(), full_matrices=False, check_finite=False))
    else:
        left, values, right = torch.linalg.svd(padded, full_matrices=False)
    return left[:rows], values, right


def newton_schulz(matrix: torch.Tensor) -> torch.Tensor | None:
    """The polar factor by float64 products alone, which suit a GPU far better than an SVD; None if it fails.

    Each step keeps the singular vectors and maps the values in [least, 1] closer to 1 (scaled as by Chen and Chow).
    Embeddings with a dead dimension give a singular matrix, which has many polar factors. So a float32 matrix is first
    nudged, by less than its own rounding, and always in the same direction.
    """
    wide = matrix.shape[0] < matrix.shape[1]
    x = (matrix.T if wide else matrix).double()
    x = x / torch.linalg.matrix_norm(x)
    if matrix.dtype == torch.float32:
        x = torch.add(x, _direction(x.shape, x.device), alpha=NUDGE)
    least = LEAST_SINGULAR_VALUE
    while least < 1 - 1e-13:
        aim = max(least, 0.01)  # a bolder step would send values near 1 so close to 0 that they lose digits
        scale = math.sqrt(3 / (1 + aim + aim**2))
        x = torch.addmm(x, x, x.T @ x, beta=1.5 * scale, alpha=-0.5 * scale**3)
        least = 1.5 * scale * least - 0.5 * (scale * least) ** 3
    if not abs(float(x.square().sum()) - x.shape[1]) < 1e-8:
        return None
    return x.T if wide else x


@functools.lru_cache(maxsize=4)
def _direction(shape: torch.Size, device: torch.device) -> torch.Tensor:
    noise = torch.from_numpy(stream(0, "polar factor").standard_normal(shape)).to(device)
    direction: torch.Tensor = noise / torch.linalg.matrix_norm(noise)
    return direction
