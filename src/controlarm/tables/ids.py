"""Ids from different tables, joined rightly or refused: a missed match would pass for clean data."""

import shlex
from collections.abc import Callable, Mapping
from decimal import Decimal
from itertools import combinations, permutations

import polars as pl

from controlarm.errors import UserError
from controlarm.tables.header import shown
from controlarm.tables.id_column import TOKEN, IdColumn, among, loosened, normalised
from controlarm.tables.respelt import respelt_pairs

DISTINCT = "distinct"
UNKNOWN = ["", "-", "--", "-1", "?", "\\n", "#n/a", "<na>", "n/a", "na", "nan", "none", "null", "missing", "unknown"]
ROUNDED = r"(?i:-?[0-9]([.,][0-9]+e\+?|e\+)[0-9]{2,3})"
SPREADSHEET_ERROR = r"#(REF!|VALUE!|NAME\?|NUM!|DIV/0!|#+)"
MONTH = "(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
TURNED_INTO_A_DATE = f"[0-9]{{1,2}}-{MONTH}|{MONTH}-[0-9]{{2}}"
EXTENSION = r"\.[a-z][a-z0-9]{1,4}$"
LEAST_IDS_FOR_A_PATTERN = 5
EXPORT_AGAIN = "export the table again from the original data, with the ids as text"
# What a message may suggest, from the whole id down to one number of it.
PATTERNS = (
    "(.*)",
    "^([^?#]*)",
    r"([^/\\.?#]+)[^/\\]*$",
    "([0-9]+)[^0-9]*$",
    "([0-9]{4,})[^/]*$",
    "([0-9]+)",
    "([0-9]+)[.,]?([0-9]{3})$",
)
ROUNDINGS: tuple[Callable[[str], str], ...] = (
    lambda digits: str(int(Decimal(repr(float(digits))))),  # as a float prints
    lambda digits: str(int(float(digits))),  # as it is held
    lambda digits: digits[:15].ljust(len(digits), "0"),  # as spreadsheets cut
    lambda digits: str(round(int(digits), 15 - len(digits))),  # or round
)


def unify(columns: Mapping[str, pl.Series], join: str | None = None) -> dict[str, pl.Series]:
    """Respell columns of ids, named as messages should call them, so that equal text means the same thing.

    Stray spaces, letter case, leading zeros and a final `.0` are no difference; each id takes the spelling that it has
    in the first column that holds it. Blanks and words such as `NA` become null. Columns that seem to spell some ids
    in two ways are refused, unless `join`, the option `--ids`, settles it: `distinct`, or a regular expression whose
    groups are the part of an id that counts.
    """
    spelt = {name: _spellings(column, name, join) for name, column in columns.items()}
    spelt = _settle_twins(spelt, join)
    if join != DISTINCT:
        refuse_respelt(spelt)
    _refuse_rounded_copies({name: column.keys for name, column in spelt.items()})
    if all(column.ids is column.keys for column in spelt.values()):
        return {name: column.keys.alias(columns[name].name) for name, column in spelt.items()}
    keys, ids = (pl.concat([getattr(column, part) for column in spelt.values()]) for part in ("keys", "ids"))
    firsts = pl.DataFrame({"key": keys.hash()}).with_row_index().select(pl.col("index").min().over("key"))
    chosen, unified = ids.gather(firsts.to_series()), {}
    for name, column in columns.items():
        unified[name], chosen = chosen[: len(column)].alias(column.name), chosen[len(column) :]
    return unified


def comparison_keys(ids: pl.Series, name: str, join: str | None = None) -> pl.Series:
    """Text that is equal for all spellings of one id that `unify` would join, and null for an unknown id."""
    return _settle_twins({name: _spellings(ids, name, join)}, join)[name].keys.alias("key")


def plain_keys(values: pl.Series) -> pl.Series:
    """Unlike `comparison_keys`, this refuses nothing: the column may be no ids at all."""
    return _spellings(values, None, None).keys


def refuse_respelt(columns: Mapping[str, IdColumn]) -> None:
    problems = []
    for one, other in combinations(columns, 2):
        elsewhere = [column for name, column in columns.items() if name not in (one, other)]
        if pairs := respelt_pairs(columns[one], columns[other], elsewhere)[:3]:
            examples = "; ".join(f"{shown([ours])} and {shown([theirs])}" for ours, theirs in pairs)
            problems.append(
                f"{one} and {other} seem to spell some ids in two ways ({examples}); if those are the same, name the "
                f"part that counts, as in --ids {shlex.quote(_pattern_for(pairs))}, and otherwise give --ids distinct"
            )
    if problems:
        raise UserError("\n".join(problems))


def refuse_damaged(ids: pl.Series, name: str) -> None:
    """Refuse ids that show, by themselves, that a spreadsheet or a float has been at them."""
    damage = f"^({ROUNDED}|{SPREADSHEET_ERROR}|{TURNED_INTO_A_DATE})$"
    ids = ids.filter(ids.str.contains(f"{damage}|^-?[1-9][0-9]{{15}}"))
    if len(damaged := ids.filter(ids.str.contains(damage))):
        raise UserError(f"{name}: {shown(damaged, 1)} is what a spreadsheet or a float left of an id; {EXPORT_AGAIN}")
    floats = ids.filter(ids.str.contains(r"^-?[1-9][0-9]{15,}\.0+$"))
    if len(inexact := floats.filter(floats.cast(pl.Float64).abs() >= 2.0**53)):
        raise UserError(f"{name}: {shown(inexact, 1)} has lost digits as a floating-point number; {EXPORT_AGAIN}")
    long = ids.filter(ids.str.contains("^[1-9][0-9]{16,}$"))
    if long.str.contains("^[0-9]{15}0+$").all() and long.n_unique() >= LEAST_IDS_FOR_A_PATTERN:
        raise UserError(
            f"{name}: every long id has only zeros after its 15th digit ({shown(long, 2)}), "
            f"as a spreadsheet leaves them; {EXPORT_AGAIN}"
        )


def _spellings(column: pl.Series, name: str | None, join: str | None) -> IdColumn:
    """Each row's id without what cannot be meant, and its key. A step is skipped where no id needs it."""
    ids = column.cast(pl.String).alias("id")
    is_odd = ids.str.contains(r"[^(-@\[-~]").any()  # a capital, a space, a quotation mark, or not ASCII
    if is_odd and ids.str.contains("[^(-~]").any():
        ids = normalised(ids)
        ids = ids.str.replace("""^(?:'([0-9]+)|="(.*)")$""", "${1}${2}").str.strip_suffix(" 00:00:00")
    if name:
        refuse_damaged(ids, name)
    has_decimals = ids.str.contains(r"^-?[0-9]+\.[0-9]+$").any()
    if has_decimals:
        ids = ids.str.replace(r"^(-?[0-9]+)\.0+$", "${1}")
    keys = ids.str.to_lowercase() if is_odd else ids
    if (padded := keys.str.contains(r"^0[0-9]+(\.[0-9]+)?$")).any():
        bare = keys.str.strip_chars_start("0")
        keys = bare.zip_with(padded & bare.str.contains("^[1-9]"), keys)
        keys = keys.str.replace(r"^0+(0(\.[0-9]+)?)$", "${1}") if (padded & keys.str.starts_with("0")).any() else keys
    if has_decimals:
        keys = keys.str.replace(r"^([0-9]+\.[0-9]*[1-9])0+$", "${1}")
    short = (keys.str.len_bytes() <= max(map(len, UNKNOWN))).arg_true()
    if len(unknown := short.filter(keys.gather(short).is_in(UNKNOWN))):
        same, ids = keys is ids, ids.clone().scatter(unknown, None)
        keys = ids if same else keys.clone().scatter(unknown, None)
    return IdColumn(ids, keys if join in (None, DISTINCT) else _part_that_counts(ids, keys, join))


def _part_that_counts(ids: pl.Series, keys: pl.Series, pattern: str) -> pl.Series:
    """The words and numbers that the pattern's groups take from each id. An id that it does not fit stays whole."""
    try:
        groups = loosened(ids).str.extract_groups(f"(?i){pattern}").struct.unnest()
    except pl.exceptions.PolarsError as error:
        raise UserError(f"--ids {pattern!r} is neither `distinct` nor a regular expression; correct it") from error
    if not groups.width:
        raise UserError(f"--ids {pattern!r} has no group; give `distinct`, or put the part that counts in parentheses")
    text = groups.select(pl.concat_str(pl.all(), ignore_nulls=True)).to_series()
    part = text.str.replace_all("_", " ", literal=True).str.extract_all(rf"\B-[0-9]+\b|{TOKEN}")  # a sign counts
    unpadded = part.list.eval(pl.element().str.replace("^(-?)0+(.)", "${1}${2}"))
    return unpadded.list.join("_").zip_with(part.list.len() > 0, keys)


def _pattern_for(pairs: list[tuple[str, str]]) -> str:
    for pattern in PATTERNS:
        ours, theirs = (_spellings(pl.Series(ids), None, pattern).keys for ids in zip(*pairs, strict=True))
        if (ours == theirs).all() and ours.n_unique() >= len({pair[1] for pair in pairs}):
            return pattern
    return "REGEX"


def _settle_twins(columns: Mapping[str, IdColumn], join: str | None) -> dict[str, IdColumn]:
    """A column with both `a1` and `A1` may or may not mean two things by them."""
    twins = []
    for name, column in columns.items():
        if join not in (None, DISTINCT) or column.ids is column.keys:
            continue
        if column.keys.hash().n_unique() == column.ids.hash().n_unique():
            continue
        rows = pl.DataFrame({"id": column.ids, "key": column.keys}).drop_nulls().unique("id", maintain_order=True)
        rows = rows.filter(pl.col("key").is_duplicated())
        if join != DISTINCT:
            raise UserError(
                f"{name} has ids that differ only in letter case or zeros "
                f"({shown(rows.filter(key=rows['key'][0])['id'])}); give --ids '(.*)' if they are the same, "
                "and otherwise --ids distinct"
            )
        twins.append(rows["key"])
    if not twins:
        return dict(columns)
    return {
        name: IdColumn(column.ids, column.ids.zip_with(among(column.keys, pl.concat(twins)), column.keys))
        for name, column in columns.items()
    }


def _refuse_rounded_copies(columns: Mapping[str, pl.Series]) -> None:
    """Refuse a column whose long ids could all have been through a float, if one is the rounding of another's id."""
    long = {name: keys.filter(keys.str.contains("^[0-9]{16,38}$")) for name, keys in columns.items()}
    for one, other in permutations((name for name in columns if len(long[name])), 2):
        for rounded in ROUNDINGS:
            if all(rounded(key) == key for key in long[one]):
                suspects = set(long[one]) - set(long[other])
                if original := next((key for key in long[other] if rounded(key) in suspects), None):
                    raise UserError(
                        f"{rounded(original)} in {one} looks like {original} of {other} with its last digits "
                        f"rounded away; {EXPORT_AGAIN}"
                    )
