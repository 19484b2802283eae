"""The orthogonal Procrustes step."""

import torch

from controlarm.arrays.rows import Rows, as_rows


def polar_factor(matrix: Rows) -> torch.Tensor:
    """U V' of the thin SVD: the nearest matrix with orthonormal columns (rows, for a wide one)."""
    left, _, right = torch.linalg.svd(as_rows(matrix, "matrix"), full_matrices=False)
    factor: torch.Tensor = left @ right
    return factor
