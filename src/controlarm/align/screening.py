"""Whether, and how, 8-bit products can tell a row's best columns apart.

Their error is in proportion to the rows' lengths. Where rows crowd into a few directions, the part in those directions
is multiplied in float32 and only the short rest in 8 bits.
"""

import numpy as np
import torch

from controlarm.arrays.kernels import vector_kernel
from controlarm.arrays.products import Rounded, in_8_bits, inner_products, rounding_error
from controlarm.arrays.rows import Doubles, Floats
from controlarm.arrays.threads import over_rows

# These set the time taken, never the optimum.
DIRECTIONS = (0, 16, 64)
LEAST_SCORES = 2**23  # for which directions are worth looking for
BLUR = 0.017  # the bound on an 8-bit product of unit rows, for embeddings
RIVALS_PER_ROW = 8  # within that blur, beyond which screening does not pay


def sample(rows: torch.Tensor, count: int = 64) -> torch.Tensor:
    return rows[:: max(1, len(rows) // count)]


def screening_basis(rows: torch.Tensor, columns: torch.Tensor) -> Doubles | None:
    """The fewest orthonormal directions to take out, perhaps none, after which few columns come closer to a row's best
    score than eight bits resolve; None if that is never so. It judges by a sample of rows."""
    sides = sample(rows), sample(columns)
    scores = inner_products(sides[0], columns)
    shortfalls = scores.amax(dim=1, keepdim=True) - scores
    whole = sides[0].norm(dim=1, keepdim=True) * sides[1].norm(dim=1).mean()
    most = rows.shape[1] / 8 if len(rows) * len(columns) >= LEAST_SCORES else 0
    for count in (count for count in DIRECTIONS if count <= most):
        basis = _main_directions(rows, columns, count)
        a, b = ((side - side.double() @ basis.T @ basis).norm(dim=1, keepdim=True) for side in sides)
        if (shortfalls <= BLUR * a * b.mean() + _slack(rows.shape[1]) * whole).sum() <= RIVALS_PER_ROW * len(scores):
            return basis.numpy()
    return None


def split(rows: torch.Tensor, basis: Doubles) -> tuple[torch.Tensor | None, Rounded]:
    """The rows' coordinates in the basis, and the rest of them in 8 bits.

    A last coordinate makes the product of two rows' coordinates too large by more than float32 can round away.
    """
    if not len(basis):
        return None, in_8_bits(rows)
    values = rows.numpy()
    main, rest = np.empty((len(rows), len(basis) + 1), np.float32), np.empty_like(values)
    over_rows(lambda i, j: _project(values[i:j], basis, main[i:j], rest[i:j], np.empty(rows.shape[1])), len(rows))
    main[:, -1] *= _slack(rows.shape[1]) ** 0.5
    return torch.from_numpy(main), in_8_bits(torch.from_numpy(rest))


def _slack(width: int) -> float:
    """For the rounding of a whole score, and the lesser one of a product of coordinates."""
    return 2 * rounding_error(width)


def _main_directions(rows: torch.Tensor, columns: torch.Tensor, count: int) -> torch.Tensor:
    """Roughly the first principal directions of both sides, by subspace iteration, as rows."""
    if not count:
        return torch.empty(0, rows.shape[1], dtype=torch.float64)
    some = torch.cat([torch.nn.functional.normalize(sample(side, 256).double(), dim=1) for side in (rows, columns)])
    basis = sample(some, count)[:count].T
    for _ in range(2):
        basis = torch.linalg.qr(some.T @ (some @ basis)).Q
    return basis.T.contiguous()


@vector_kernel
def _project(rows: Floats, basis: Doubles, main: Floats, rest: Floats, left: Doubles) -> None:
    """In float64, so that the two parts are orthogonal. The last of `main` is the row's length."""
    for i in range(len(rows)):
        square = 0.0
        for k in range(len(left)):
            left[k] = rows[i, k]
            square += left[k] * left[k]
        for direction in range(len(basis)):
            along = 0.0
            for k in range(len(left)):
                along += left[k] * basis[direction, k]
            for k in range(len(left)):
                left[k] -= along * basis[direction, k]
            main[i, direction] = along
        for k in range(len(left)):
            rest[i, k] = left[k]
        main[i, len(basis)] = np.sqrt(square)
