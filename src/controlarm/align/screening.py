"""Whether, and how, 8-bit products can tell a row's best columns apart.

Their error is in proportion to the rows' lengths. Where rows crowd into a few directions, the part in those directions
is multiplied in float32 and only the short rest in 8 bits. Where the rows' second halves, their tails, are short, most
pairs are ruled out by their heads alone.
"""

from typing import NamedTuple

import numpy as np
import torch

from controlarm.align.guess import Guess, sample
from controlarm.arrays.kernels import vector_kernel
from controlarm.arrays.products import Rounded, in_8_bits, inner_products, rounding_error
from controlarm.arrays.rows import Doubles, Floats
from controlarm.arrays.threads import over_rows
from controlarm.provenance.streams import stream

# These set the time taken, never the optimum.
DIRECTIONS = (0, 16, 64)
LEAST_SCORES = 2**23  # for which directions are worth looking for
BLUR = 0.017  # the bound on an 8-bit product of unit rows, for embeddings
RIVALS = 5  # within that blur, beyond which screening does not pay
RIVALS_BY_HEADS = 40  # the same, where the tails' lengths add to the blur


class Screen(NamedTuple):
    basis: Doubles  # the directions to multiply in float32, as orthonormal rows; perhaps none
    tails: bool = False


class Parts(NamedTuple):
    """One side, split for a screen."""

    main: torch.Tensor
    head: Rounded
    tail: Rounded  # of no rows, where the screen has no tails
    reach: Floats  # at least the tail's length, with room for float32's rounding


def choose_screen(rows: torch.Tensor, columns: torch.Tensor, guess: Guess) -> Screen | None:
    """The cheapest screen under which few partners come closer to the best than it resolves; None if there is none."""
    crowding = guess.crowding(rows, columns)
    sides, width = (sample(rows), sample(columns)), rows.shape[1]

    def lengths(a: torch.Tensor, b: torch.Tensor) -> float:
        return float(a.norm(dim=1).mean() * b.norm(dim=1).mean())

    def rivals(blur: float) -> float:
        return crowding(blur + _slack(width) * lengths(*sides))

    most = width / 8 if len(rows) * len(columns) >= LEAST_SCORES else 0
    for count in (count for count in DIRECTIONS if count <= most):
        basis = _main_directions(rows, columns, count)
        rests = [side - side.double() @ basis.T @ basis for side in sides]
        if rivals(blur := BLUR * lengths(*rests)) <= RIVALS:
            by_heads = rivals(blur + lengths(*(rest[:, width // 2 :] for rest in rests)))
            return Screen(basis.numpy(), not count and by_heads <= RIVALS_BY_HEADS)
    return None


def split(rows: torch.Tensor, screen: Screen) -> Parts:
    """A last coordinate makes the product of two rows' main parts too large by more than float32 can round away."""
    main, rest = np.empty((len(rows), 0), np.float32), rows
    if len(basis := screen.basis):
        values = rows.numpy()
        main, left = np.empty((len(rows), len(basis) + 1), np.float32), np.empty_like(values)
        over_rows(lambda i, j: _project(values[i:j], basis, main[i:j], left[i:j], np.empty(rows.shape[1])), len(rows))
        main[:, -1] *= _slack(rows.shape[1]) ** 0.5
        rest = torch.from_numpy(left)
    if not screen.tails:
        return Parts(torch.from_numpy(main), in_8_bits(rest), in_8_bits(rest[:0]), np.zeros(len(rows), np.float32))
    half = rows.shape[1] // 2
    head, tail = in_8_bits(rest, slice(half)), in_8_bits(rest, slice(half, None))
    return Parts(torch.from_numpy(main), head, tail, tail.length + tail.error)


def short_tailed_axes(rows: torch.Tensor) -> torch.Tensor:
    """Orthonormal axes, as rows, in which rows like these have the shortest tails.

    Within each half the principal axes are mixed at random, since values of one size lose the least to rounding.
    """
    principal = torch.linalg.eigh(inner_products(rows.T, rows.T).double()).eigenvectors.T.flip(0)
    random, halves = stream(0, "short tails"), principal.tensor_split([len(principal) // 2])
    mixes = (torch.linalg.qr(torch.from_numpy(random.standard_normal((len(half),) * 2))).Q for half in halves)
    return torch.cat([mix @ half for mix, half in zip(mixes, halves, strict=True)]).float()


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
