"""One quick pass over a row of scores, in float32, that finds its best columns.

Lane k holds the columns k, k + LANES, k + 2 LANES, ... A *key* is a column's value as an integer, with its place in
the lane written over the last bits. A lane's best columns then come from maxima and minima, which fill whole vectors.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from controlarm.arrays.kernels import prefetch, sign_flipped, sortable, vector_kernel
from controlarm.arrays.rows import Floats

LANES = 256
LEAST_COLUMNS = 4 * LANES
ROOM = 3 * LANES  # in `best`, for each lane's best key, then each one's second and third; and enough for `found`
Keys: TypeAlias = NDArray[np.int32]
_LOWEST = np.int32(-(2**31))


@vector_kernel
def candidates(
    line: NDArray[Any],
    ahead: NDArray[Any],
    unit: np.float32,
    costs: Floats,
    floor: np.float32,
    wanted: int,
    best: Keys,
    found: Keys,
) -> tuple[int, float]:
    """Put about so many of a line's best columns in `found`. A value is an entry times `unit`, less the larger of its
    cost and `floor`. The line `ahead` is fetched meanwhile.

    Returns their number, and a value that no other column exceeds by more than the rounding of its cost.
    """
    mask = np.int32(1)
    while mask < len(line) // LANES:
        mask = np.int32(2 * mask + 1)
    for place in range(3 * LANES):
        best[place] = _LOWEST
    whole = len(line) // (2 * LANES) * 2
    for run in range(0, whole, 2):  # two runs at a time save loads and stores of the keys
        entries, their_costs = line[run * LANES :], costs[run * LANES :]
        prefetch(ahead[run * LANES : (run + 2) * LANES])
        for lane in range(LANES):
            value = np.float32(entries[lane]) * unit - max(their_costs[lane], floor)
            three = _insert((best[lane], best[LANES + lane], best[2 * LANES + lane]), value, mask, run)
            value = np.float32(entries[LANES + lane]) * unit - max(their_costs[LANES + lane], floor)
            three = _insert(three, value, mask, run + 1)
            best[lane], best[LANES + lane], best[2 * LANES + lane] = three
    prefetch(ahead[whole * LANES :])
    for run in range(whole, len(line) // LANES + 1):
        entries, their_costs = line[run * LANES : (run + 1) * LANES], costs[run * LANES :]
        for lane in range(len(entries)):
            value = np.float32(entries[lane]) * unit - max(their_costs[lane], floor)
            three = _insert((best[lane], best[LANES + lane], best[2 * LANES + lane]), value, mask, run)
            best[lane], best[LANES + lane], best[2 * LANES + lane] = three

    bound, count = cutoff(best[: 2 * LANES], wanted), 0
    for first in range(0, 2 * LANES, 64):
        some, reaching = best[first:], np.int64(0)
        for bit in range(64):
            reaching |= np.int64(some[bit] >= bound) << bit
        while reaching:
            bit = int(np.float64(reaching & -reaching).view(np.int64) >> 52 & 0x7FF) - 1023  # the lowest that is set
            found[count] = (some[bit] & mask) * LANES + first % LANES + bit
            count, reaching = count + 1, reaching & reaching - 1
    for place in range(2 * LANES, 3 * LANES):
        bound = max(bound, best[place])
    most = float(np.int32(sign_flipped(np.int32(bound | mask))).view(np.float32))
    return count, most + abs(most) * 2.0**-21


@vector_kernel
def _insert(
    three: tuple[np.int32, np.int32, np.int32], value: np.float32, mask: np.int32, run: int
) -> tuple[np.int32, np.int32, np.int32]:
    key = np.int32(sortable(value) & ~mask | run)
    first, second, third = three
    beaten = min(first, key)
    return max(first, key), max(second, beaten), max(third, min(second, beaten))


@vector_kernel
def cutoff(values: NDArray[Any], count: int) -> Any:
    """A value that about so many of these reach, by bisection."""
    low = high = values[0]
    for place in range(len(values)):
        low, high = min(low, values[place]), max(high, values[place])
    for _ in range(40):
        middle, reaching = values.dtype.type(low / 2 + high / 2), np.int32(0)
        for place in range(len(values)):
            reaching = np.int32(reaching + (values[place] >= middle))
        if reaching < count - count // 10:
            high = middle
        elif reaching > count + count // 10:
            low = middle
        else:
            return middle
    return low
