"""A quick Procrustes step for many small maps at once."""

import math

import torch

POLAR_STEPS, LEAST_SINGULAR_VALUE = 7, 0.02


def orthogonalised(matrices: torch.Tensor) -> torch.Tensor:
    """Nearly the polar factors of a batch, by a few scaled Newton-Schulz steps.

    Directions with very small singular values stay short of unit length. They are mostly noise.
    """
    largest = (matrices.mT @ matrices).square().sum((1, 2), keepdim=True) ** 0.25  # at least the largest value
    factors, least = matrices / largest.clamp(min=1e-9), LEAST_SINGULAR_VALUE
    for _ in range(POLAR_STEPS):
        scale = math.sqrt(3 / (1 + least + least**2))
        factors = torch.baddbmm(factors, factors, factors.mT @ factors, beta=1.5 * scale, alpha=-0.5 * scale**3)
        least = 1.5 * scale * least - 0.5 * (scale * least) ** 3
    return factors
