"""Compare the test texts with the training texts, which are taken a batch at a time."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl

from controlarm.groups.pairs import Found, distinct, equal_keys, firsts, refuse_too_many, renumbered, strictest
from controlarm.jobs.limits import usable_cores
from controlarm.leaks.texts.contained import contained_pairs, index_runs
from controlarm.leaks.texts.edited import allowed_edits, edited_pairs, sign
from controlarm.leaks.texts.normal import normalised
from controlarm.progress import progress

BYTES_IN_BATCH = 2_000_000


def find_texts(test: pl.Series, train: pl.Series) -> Found:
    normal = normalised(test)
    keys = _keys(normal)
    rows = distinct(firsts(keys))
    runs, signed = index_runs(normal.gather(rows)), sign(normal.gather(rows))
    allowed = allowed_edits(signed, runs.own_share())

    def search(start: int, stop: int) -> tuple[pl.Series, pl.DataFrame, pl.DataFrame]:
        batch = normalised(train[start:stop])
        some = distinct(firsts(batch_keys := _keys(batch)))
        texts = batch.gather(some)
        edited, contained = edited_pairs(signed, allowed, texts), contained_pairs(runs, texts)
        return batch_keys, renumbered(edited, rows, start + some), renumbered(contained, rows, start + some)

    sizes = np.cumsum(train.str.len_bytes().fill_null(0).to_numpy(), dtype=np.int64)
    starts = np.flatnonzero(np.diff(sizes // BYTES_IN_BATCH, prepend=-1)).tolist()
    batches, count = [], 0
    with ThreadPoolExecutor(usable_cores()) as pool, progress("comparing texts", len(train)) as advance:
        for batch in pool.map(search, starts, [*starts[1:], len(train)]):
            batches.append(batch)
            refuse_too_many(count := count + len(batch[1]) + len(batch[2]))
            advance(len(batch[0]))
    train_keys, edited, contained = (pl.concat(parts) for parts in zip(*batches, strict=True))
    train_firsts = firsts(train_keys)
    first = pl.col("other_row").is_in(pl.Series(distinct(train_firsts)).implode())  # a text may recur in a later batch
    found = {"text": equal_keys(keys, train_keys), "edited": edited.filter(first), "contained": contained.filter(first)}
    return Found(strictest(found), firsts(keys), train_firsts)


def _keys(normal: pl.Series) -> pl.Series:
    return pl.select(pl.when(normal.is_not_null()).then(normal.hash())).to_series()
