"""Rows that share an id or a group."""

import polars as pl

from controlarm.groups.pairs import Found, equal_keys, firsts, strictest
from controlarm.leaks.audit.items import Items
from controlarm.leaks.texts.normal import normalised
from controlarm.tables.ids import unify

MOSTLY = 0.5


def find_equal(detector: str, test: pl.Series, train: pl.Series, labels: tuple[str, str], join: str | None) -> Found:
    """The columns are respelt as a study's ids are, and refused where they seem to spell one thing in two ways."""
    names = f"the {detector}s of {labels[0]}", f"those of {labels[1]}"
    ours, theirs = unify(dict(zip(names, (test, train), strict=True)), join).values()
    return Found(strictest({detector: equal_keys(ours, theirs)}), firsts(ours), firsts(theirs))


def are_row_numbers(test: Items, train: Items) -> bool:
    """Whether each set counts its own rows, so that an id which both have names two things.

    A count with gaps, as a filter leaves it, could be one numbering of both sets. Then the texts decide.
    """
    ours, theirs = _numbers(test), _numbers(train)
    if ours is None or theirs is None:
        return False
    if _counts_rows(ours) and _counts_rows(theirs):
        return True
    if test.texts is None or train.texts is None or not (_is_dense(ours) and _is_dense(theirs)):
        return False
    shared = equal_keys(ours, theirs)
    same = normalised(test.texts.gather(shared["row"])) == normalised(train.texts.gather(shared["other_row"]))
    return bool(same.sum() < MOSTLY * len(shared))


def _numbers(items: Items) -> pl.Series | None:
    if items.ids is None:
        return None
    numbers = items.ids.str.strip_chars().str.strip_suffix(".0").cast(pl.Int64, strict=False)
    return None if numbers.null_count() > items.ids.null_count() or numbers.is_null().all() else numbers


def _counts_rows(numbers: pl.Series) -> bool:
    """From 0 or 1, in any order."""
    known = numbers.drop_nulls().to_numpy()
    return bool(known.min() in (0, 1) and known.max() - known.min() < len(numbers) and _is_distinct(numbers))


def _is_dense(numbers: pl.Series) -> bool:
    return bool(_is_distinct(numbers) and len(numbers) >= MOSTLY * numbers.drop_nulls().to_numpy().max())


def _is_distinct(numbers: pl.Series) -> bool:
    return numbers.drop_nulls().n_unique() == numbers.count()
