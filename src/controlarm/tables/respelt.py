"""Evidence that two columns spell some of their ids in two ways.

No list of spellings is complete, so none is kept. Each id without an exact match is paired with the other column's id
that shares its rarest words and numbers. What the two differ in then decides: something added, or other punctuation,
is a respelling. One word swapped for another is too, unless chance explains it, as for `train_12` and `val_12`.
Ids that share no whole word are paired by the stems of their words, or by what a wrong encoding makes of them.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from controlarm.tables.id_column import ByHash, IdColumn, among, normalised
from controlarm.tables.id_pair import LEAST_REPEATS, MOST_SHARING, Pair, spelt_out

MOST_JUDGED, MOST_OF_A_KIND, MOST_SWAPS_JUDGED = 2000, 20, 30
IDS_AT_ONCE = 1 << 18
LEAST_WITH_AFFIX = 10  # words, where fewer than LEAST_REPEATS of them pair up
WRONG_ENCODINGS = (("utf-8", "latin-1"), ("utf-8", "cp1252"), ("cp1252", "utf-8"), ("ascii", "ascii"))
NO_LEADS = pl.DataFrame(schema={"row": pl.UInt32, "lead": pl.UInt64, "depth": pl.UInt8})


def respelt_pairs(one: IdColumn, other: IdColumn, elsewhere: Sequence[IdColumn] = ()) -> list[tuple[str, str]]:
    """Some ids of `one`, each with an id of `other` that is likely the same thing. Empty where there is no evidence.

    A way of naming that a column `elsewhere` has too is taken as that column's, and not as a second spelling.
    """
    if one.form and one.form == other.form:
        return []
    tokens, ours = one.counts.hashes, one.counts.values
    theirs = other.counts[tokens]
    telling = (theirs > 0) & (ours + theirs <= max((len(one.rows) + len(other.rows)) / 5, 1000))
    rarity = ByHash(tokens[telling], (ours + theirs)[telling])  # the tokens that both have, and how often
    leads = [*_leads(one.rows, rarity)], [*_leads(other.rows, rarity)]
    for step in 1, -1:
        first, second = (one, other)[::step]
        nearest = _nearest(first, second, *leads[::step])
        if found := _judged(nearest, first, second, elsewhere) or _glued(first, second) or _garbled(first, second):
            return [(pair[::step][0], pair[::step][1]) for pair in found]
    return []


def _garbled(one: IdColumn, other: IdColumn) -> list[tuple[str, str]]:
    """Ids of `one` that `other` has as a program with another encoding would have saved them."""
    ids = one.sample["id"].filter(one.sample["id"].str.contains("[^ -~]"))
    for written, read in WRONG_ENCODINGS if len(ids) else ():
        garbled = pl.Series([text.encode(written, "replace").decode(read, "replace") for text in ids])
        pairs = pl.DataFrame({"ours": ids, "key": normalised(garbled).str.to_lowercase()})
        pairs = pairs.filter(pairs["key"] != ids.str.to_lowercase()).join(other.rows, on="key", maintain_order="left")
        if len(pairs):
            return pairs.select("ours", "id").rows()
    return []


def _glued(one: IdColumn, other: IdColumn) -> list[tuple[str, str]]:
    """Ids of `one` with a rare word of `other` and an affix that `other` lacks, as `jacketThumb` has.

    Real words and short codes are often each other's stems, so the affix must stand out from all the others.
    """
    holders = other.counts[one.cuts["stem"].hash().to_numpy()]
    hits = one.cuts.filter((holders > 0) & (holders <= MOST_SHARING))
    hits = hits.filter(~among(hits["key"], other.rows["key"]))
    for affix, count in hits["affix"].value_counts().sort("count", "affix", descending=True).iter_rows():
        if count**2 <= 4 * (len(hits) - count):
            break
        ours, theirs = (column.cuts["affix"] == affix for column in (one, other))
        foreign = theirs.sum() * len(ours) <= ours.sum() * len(theirs) / 10
        if foreign and (count >= LEAST_REPEATS or ours.sum() >= LEAST_WITH_AFFIX):
            examples = hits.filter(affix=affix).head(LEAST_REPEATS).select("id", "stem")
            return [(text, other.holding([stem])["id"][0]) for text, stem in examples.iter_rows()]
    return []


def _leads(ids: pl.DataFrame, rarity: ByHash) -> Iterator[pl.DataFrame]:
    """For each id, a hash of its rarest token, one of its two rarest, and so on; and one of its letters and digits."""
    for part in ids.iter_slices(IDS_AT_ONCE):
        flat = part.select("row", "tokens").explode("tokens", empty_as_null=False)
        counts = rarity[flat["tokens"].to_numpy()]
        shared = np.flatnonzero(counts)
        rows, tokens, counts = (values[shared] for values in (*(each.to_numpy() for each in flat), counts))
        # One number sorts by row, count and token faster than three keys do, and a stable sort finds the rows in order.
        key = (rows % IDS_AT_ONCE).astype(np.uint64) << 46 | counts.astype(np.uint64) << 18 | tokens >> 46
        sums, places = tokens[np.argsort(key, kind="stable")].cumsum(), np.arange(len(rows))
        starts = np.maximum.accumulate(np.where(np.diff(rows, prepend=-1) != 0, places, 0))
        lead, depth = sums - np.append(np.uint64(0), sums)[starts], np.minimum(places - starts, 254).astype(np.uint8)
        letters = part.select("row", lead="letters", depth=pl.lit(255, pl.UInt8))
        yield pl.concat([pl.DataFrame({"row": rows, "lead": lead, "depth": depth}), letters])


def _nearest(one: IdColumn, other: IdColumn, ours: list[pl.DataFrame], theirs: list[pl.DataFrame]) -> pl.DataFrame:
    """For each `row` of `one` that `other` lacks, the `partner` that shares most of its rarest tokens."""
    whole = pl.concat([NO_LEADS, *theirs])
    sharing = ByHash.counting(whole["lead"].to_numpy())
    unmatched, best = ~among(one.rows["key"], other.rows["key"]), [NO_LEADS]
    for part in ours:
        part = part.filter(unmatched.gather(part["row"]))
        partners = sharing[part["lead"].to_numpy()]
        part = part.filter((partners > 0) & (partners <= MOST_SHARING))
        best.append(part.filter(pl.col("depth") == pl.col("depth").max().over("row")))
    asked = pl.concat(best)
    whole = whole.filter(ByHash.counting(asked["lead"].to_numpy())[whole["lead"].to_numpy()] > 0)
    pairs = asked.join(whole.select("lead", partner="row"), on="lead").drop("lead")
    # Pairs that differ in the same tokens have the same difference of sums.
    return pairs.with_columns(
        difference=one.rows["total"].gather(pairs["row"]).to_numpy()
        - other.rows["total"].gather(pairs["partner"]).to_numpy()
    )


def _judged(
    pairs: pl.DataFrame, one: IdColumn, other: IdColumn, elsewhere: Sequence[IdColumn]
) -> list[tuple[str, str]]:
    """The respellings among some pairs of each kind. The commonest kinds go first, then the closest pairs."""
    differences = pairs["difference"].to_numpy()
    pairs = pairs.with_columns(repeats=ByHash.counting(differences)[differences])
    common = pl.col("repeats") > MOST_OF_A_KIND
    firsts = pairs.filter(common).sort("row", "partner").group_by("difference").head(MOST_OF_A_KIND)
    order = [pl.col("repeats"), pl.col("depth"), -pl.col("row").cast(pl.Int64), pl.col("partner")]
    pairs = (
        pl.concat([pairs.filter(~common), firsts.select(pairs.columns)])
        .top_k(MOST_JUDGED, by=order)
        .sort(order, descending=True)
    )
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
