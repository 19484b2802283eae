"""Evidence that two columns spell some of their ids in two ways.

No list of spellings is complete, so none is kept. Each id without an exact match is paired with the other column's id
that shares its rarest words and numbers. What the two differ in then decides: something added, or other punctuation,
is a respelling. One word swapped for another is too, unless chance explains it, as for `train_12` and `val_12`.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl

from controlarm.tables.id_column import IdColumn, among
from controlarm.tables.id_pair import LEAST_REPEATS, MOST_SHARING, Pair, spelt_out

MOST_JUDGED, MOST_OF_A_KIND, MOST_SWAPS_JUDGED = 2000, 20, 30


def respelt_pairs(one: IdColumn, other: IdColumn, elsewhere: Sequence[IdColumn] = ()) -> list[tuple[str, str]]:
    """Some ids of `one`, each with an id of `other` that is likely the same thing. Empty where there is no evidence.

    A way of naming that a column `elsewhere` has too is taken as that column's, and not as a second spelling.
    """
    if one.form and one.form == other.form:
        return []
    shared = one.counts.join(other.counts, on="token").select("token", count=pl.col("len") + pl.col("len_right"))
    telling = shared.filter(pl.col("count") <= max((len(one.rows) + len(other.rows)) / 5, 1000))
    rarity = telling.sort("count", "token").select("token").with_row_index("rarity")
    ours, theirs = _leads(one, rarity), _leads(other, rarity)
    ours, theirs = ours.filter(among(ours["lead"], theirs["lead"])), theirs.filter(among(theirs["lead"], ours["lead"]))
    return _judged(_nearest(one, other, ours, theirs), one, other, elsewhere) or [
        pair[::-1] for pair in _judged(_nearest(other, one, theirs, ours), other, one, elsewhere)
    ]


def _leads(column: IdColumn, rarity: pl.DataFrame) -> pl.DataFrame:
    """For each id, a hash of its rarest token, one of its two rarest, and so on; and one of its letters and digits."""
    ranked = column.tokens.join(rarity, on="token")
    order = np.sort(ranked["row"].to_numpy().astype(np.uint64) << 32 | ranked["rarity"].to_numpy())
    rows, sums = (order >> 32).astype(np.uint32), rarity["token"].to_numpy()[order.astype(np.uint32)].cumsum()
    places = np.arange(len(rows), dtype=np.int32)
    starts = np.maximum.accumulate(np.where(np.diff(rows, prepend=-1) != 0, places, 0))
    lead = sums - np.append(np.uint64(0), sums)[starts]
    letters = column.rows.select("row", lead="letters", depth=pl.lit(1 << 30, pl.Int32))
    return pl.concat([pl.DataFrame({"row": rows, "lead": lead, "depth": places - starts}), letters])


def _nearest(one: IdColumn, other: IdColumn, ours: pl.DataFrame, theirs: pl.DataFrame) -> pl.DataFrame:
    """For each `row` of `one` that `other` lacks, the `partner` that shares most of its rarest tokens."""
    ours = ours.filter(~among(one.rows["key"], other.rows["key"]).gather(ours["row"]))
    theirs = theirs.filter(among(theirs["lead"], ours["lead"])).select("lead", partner="row")
    pairs = ours.join(theirs.filter(pl.len().over("lead") <= MOST_SHARING), on="lead")
    pairs = pairs.filter(pl.col("depth") == pl.col("depth").max().over("row")).sort("row", "partner")
    # Pairs that differ in the same tokens have the same difference of sums.
    difference = one.rows["total"].gather(pairs["row"]) - other.rows["total"].gather(pairs["partner"])
    return pairs.select("row", "partner", "depth", difference=difference)


def _judged(
    pairs: pl.DataFrame, one: IdColumn, other: IdColumn, elsewhere: Sequence[IdColumn]
) -> list[tuple[str, str]]:
    """The respellings among some pairs of each kind. The commonest kinds go first, then the closest pairs."""
    pairs = pairs.with_columns(repeats=pl.len().over("difference"), rank=pl.int_range(pl.len()).over("difference"))
    order = [pl.col("repeats"), pl.col("depth"), -pl.col("row").cast(pl.Int64), pl.col("partner")]
    pairs = pairs.filter(pl.col("rank") < MOST_OF_A_KIND).top_k(MOST_JUDGED, by=order).sort(order, descending=True)
    ours, theirs = one.rows[pairs["row"]], other.rows[pairs["partner"]]
    found, swaps = {}, dict[int, bool]()
    for ids, pair, difference in zip(
        zip(ours["id"], theirs["id"], strict=True),
        map(Pair, spelt_out(ours), spelt_out(theirs), pairs["repeats"]),
        pairs["difference"],
        strict=True,
    ):
        respelt = pair.is_padded_out(one, other)
        if not respelt and all(pair.swapped) and (pair.repeats >= LEAST_REPEATS or pair.swaps_a_usual_word(other)):
            if difference not in swaps and len(swaps) < MOST_SWAPS_JUDGED:
                swaps[difference] = pair.is_reworded(one, other, elsewhere)
            respelt = swaps.get(difference, False)
        if respelt:
            found[ids[0]] = ids[1]
    return list(found.items())
