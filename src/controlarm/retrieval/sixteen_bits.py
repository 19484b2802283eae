"""Inner products of rows rounded to 16-bit integers: twice as quick as float32, and with a proven bound on the error.

Neither torch nor NumPy has a quick product of such integers, so its inner loop is written out in vectors here.
"""

from typing import Any

import numpy as np
import torch
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from controlarm.arrays.kernels import kernel
from controlarm.arrays.products import Rounded, in_32_bits, rounding_error
from controlarm.arrays.threads import over_rows, pieces
from controlarm.arrays.torch_private import processor_has

PANEL, LINES = 32, 6  # gallery rows and queries, whose sums stay in registers
LARGEST_CODE, LONGEST_CODES = 32_760, 46_000  # the second keeps every sum within 32 bits
LEAST_STEP = 2.0**-50  # keeps the product of two clear of underflow
ROWS_AT_ONCE = 128


def worth_16_bits(queries: int, gallery: torch.Tensor) -> bool:
    """Whether the product would save more time than the rounding takes."""
    suited = gallery.dtype == torch.float32 and 128 <= gallery.shape[1] <= 2**16 and min(queries, len(gallery)) >= 1024
    return suited and processor_has("avx2")


def in_16_bits(rows: torch.Tensor, panels: bool = False) -> Rounded:
    """Each int32 holds two codes. With `panels`, each PANEL rows are stored by columns, and so must be taken whole."""
    (count, width), values, length = rows.shape, rows.numpy(), in_32_bits(rows).length
    largest = torch.maximum(rows.amax(dim=1), -rows.amin(dim=1)).numpy()
    step = np.maximum(np.maximum(largest / LARGEST_CODE, length / LONGEST_CODES), LEAST_STEP)
    codes = torch.zeros(count + -count % PANEL, width + width % 2, dtype=torch.int16).numpy()  # aligned to cache lines
    pairs, missed = codes.view(np.int32), np.empty(count, np.float32)

    def fill(start: int, stop: int) -> None:
        for part in pieces(start * PANEL, stop * PANEL, ROWS_AT_ONCE):
            steps = values[part] / step[part, None]
            codes[:count][part, :width] = whole = np.rint(steps)
            missed[part] = np.linalg.norm(steps - whole, axis=1)
            if panels:
                by_panel = pairs[part].reshape(-1, PANEL, pairs.shape[1])
                pairs[part] = by_panel.transpose(0, 2, 1).reshape(-1, pairs.shape[1])

    over_rows(fill, len(codes) // PANEL)
    error = missed * step + rounding_error(width) * length  # which covers the division's rounding too
    return Rounded(pairs, step, error, length + error)


def panel_products(queries: Rounded, gallery: Rounded, space: NDArray[np.int32]) -> NDArray[np.int32]:
    """The exact products of the codes, written into `space`. The gallery is in panels, and its padding has columns."""
    out = space[: len(queries.codes) * len(gallery.codes)].reshape(len(queries.codes), len(gallery.codes))
    _multiply(queries.codes, gallery.codes, out)
    return out


@kernel
def _multiply(queries: NDArray[np.int32], gallery: NDArray[np.int32], out: NDArray[np.int32]) -> None:
    for column in range(0, len(gallery), PANEL):
        for line in range(0, len(queries), LINES):
            _multiply_panel(queries, gallery[column], out, line, column)


@intrinsic  # type: ignore[untyped-decorator]
def _multiply_panel(_: Any, queries: Any, panel: Any, out: Any, line: Any, column: Any) -> Any:
    """Fill LINES rows and PANEL columns of `out`. Rows beyond the last query repeat it."""
    if not all(array.dtype == types.int32 and array.layout == "C" for array in (queries, panel, out)):
        return None
    return types.void(queries, panel, out, types.intp, types.intp), _build_panel


def _build_panel(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    queries, panel, out = (context.make_array(signature.args[n])(context, builder, arguments[n]) for n in range(3))
    (count, pairs), (line, column) = cgutils.unpack_tuple(builder, queries.shape), arguments[3:]
    number, sums = count.type, ir.VectorType(ir.IntType(32), PANEL)
    codes, wide = (ir.VectorType(ir.IntType(bits), 2 * PANEL) for bits in (16, 32))
    last, lines = builder.sub(count, number(1)), [builder.add(line, number(n)) for n in range(LINES)]
    lines = [builder.select(builder.icmp_signed("<", each, last), each, last) for each in lines]
    at_once = LINES if "+avx512bw" in context.codegen().magic_tuple()[2] else 2  # as the registers allow

    def place(array: Any, row: Any, width: Any, offset: Any, kind: Any) -> Any:
        return builder.bitcast(
            builder.gep(array.data, [builder.add(builder.mul(row, width), offset)]), kind.as_pointer()
        )

    for part in pieces(0, LINES, at_once):
        totals = [(each, cgutils.alloca_once_value(builder, sums(None))) for each in lines[part]]
        with cgutils.for_range(builder, pairs) as loop:
            items = builder.sext(builder.load(place(panel, loop.index, number(PANEL), number(0), codes), align=4), wide)
            for each, total in totals:
                pair = builder.load(place(queries, each, pairs, loop.index, sums.element))
                pair = builder.insert_element(sums(None), pair, number(0))
                repeated = builder.bitcast(builder.shuffle_vector(pair, pair, sums(None)), codes)
                # The compiler makes one instruction of a product whose neighbours are then added.
                both = builder.mul(builder.sext(repeated, wide), items)
                even, odd = (builder.shuffle_vector(both, both, sums([*range(n, 2 * PANEL, 2)])) for n in (0, 1))
                builder.store(builder.add(builder.load(total), builder.add(even, odd)), total)
        for each, total in totals:
            builder.store(
                builder.load(total), place(out, each, builder.extract_value(out.shape, 1), column, sums), align=4
            )
