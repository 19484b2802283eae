"""Ids from different tables, joined rightly or refused: a missed match would pass for clean data."""

from collections.abc import Iterator, Mapping
from decimal import Decimal
from itertools import combinations, permutations

import polars as pl

from controlarm.errors import UserError
from controlarm.tables.header import shown

UNKNOWN = ["", "-", "--", "-1", "?", "\\n", "#n/a", "<na>", "n/a", "na", "nan", "none", "null", "missing", "unknown"]
ROUNDED = r"(?i)^-?[0-9]([.,][0-9]+e\+?|e\+)[0-9]{2,3}$"
SPREADSHEET_ERROR = r"^#(REF!|VALUE!|NAME\?|NUM!|DIV/0!|#+)$"
MONTH = "(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
TURNED_INTO_A_DATE = rf"^([0-9]{{1,2}}-{MONTH}|{MONTH}-[0-9]{{2}})$"
EXTENSION = r"\.[a-z][a-z0-9]{1,4}$"
BETWEEN_PARTS = r"""/\\,;|#?()\[\]{}'\""""
DEEPEST_TAIL = 5
LEAST_IDS_FOR_A_PATTERN = 5
EXPORT_AGAIN = "export the table again from the original data, with the ids as text"


def unify(columns: Mapping[str, pl.Series]) -> dict[str, pl.Series]:
    """Respell columns of ids, named as messages should call them, so that equal text means the same thing.

    Stray spaces, letter case, leading zeros and a final `.0` are no difference; each id takes the spelling that it has
    in the first column that holds it. Blanks and words such as `NA` become null. Ids that may or may not be the same,
    such as `12.jpg` and `12`, are refused.
    """
    tables = {name: _spellings(column, name) for name, column in columns.items()}
    distinct = {name: _distinct(table, name) for name, table in tables.items()}
    _refuse_lookalikes(distinct)
    _refuse_rounded_copies(distinct)
    chosen = pl.concat(distinct.values()).unique("key", keep="first")
    return {
        name: table.select("key")
        .join(chosen, on="key", how="left", maintain_order="left")["id"]
        .alias(columns[name].name)
        for name, table in tables.items()
    }


def comparison_keys(ids: pl.Series, name: str) -> pl.Series:
    """Text that is equal for all spellings of one id that `unify` would join, and null for an unknown id."""
    table = _spellings(ids, name)
    if not table["id"].equals(table["key"]):
        _distinct(table, name)
    return table["key"]


def refuse_damaged(ids: pl.Series, name: str) -> None:
    """Refuse ids that show, by themselves, that a spreadsheet or a float has been at them."""
    if len(damaged := ids.filter(ids.str.contains(f"{ROUNDED}|{SPREADSHEET_ERROR}|{TURNED_INTO_A_DATE}"))):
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


def _spellings(column: pl.Series, name: str) -> pl.DataFrame:
    """Each row's `id` without what cannot be meant, and the `key` that it is compared by."""
    table = column.cast(pl.String).to_frame("id")
    if table["id"].str.contains("[^(-~]").any():  # plain ids, with no space or quotation mark, skip the slow steps
        text = pl.col("id").str.normalize("NFKC").str.replace_all(r"\p{Cf}", "").str.replace_all(r"\s+", " ")
        table = table.select(text.str.strip_chars().str.replace("""^(?:'([0-9]+)|="(.*)")$""", "${1}${2}"))
    refuse_damaged(table["id"], name)
    table = table.select(pl.col("id").str.replace(r"^(-?[0-9]+)\.0+$", "${1}").str.strip_suffix(" 00:00:00"))
    key = pl.col("id").str.to_lowercase().str.replace(r"^0+([0-9]+(\.[0-9]+)?)$", "${1}")
    table = table.with_columns(key=key.str.replace(r"^([0-9]+\.[0-9]*[1-9])0+$", "${1}"))
    return table.with_columns(key=pl.when(~pl.col("key").is_in(UNKNOWN)).then("key"))


def _distinct(table: pl.DataFrame, name: str) -> pl.DataFrame:
    """A column with both `a1` and `A1` may or may not mean two things by them, so it is refused."""
    distinct = table.drop_nulls().unique("id", maintain_order=True)
    if distinct["key"].n_unique() < len(distinct):
        twins = distinct.filter(pl.col("key").is_duplicated())
        spellings = twins.filter(pl.col("key") == twins["key"][0])["id"]
        raise UserError(
            f"{name} has ids that differ only in letter case or zeros ({shown(spellings)}); spell them alike if they "
            "are the same thing, and otherwise make them differ in more than that"
        )
    return distinct


def _refuse_lookalikes(tables: Mapping[str, pl.DataFrame]) -> None:
    outlines = {name: _outlines(table) for name, table in tables.items()}
    cores = {name: _cores(table) for name, table in tables.items()}
    wholes = {name: _wholes(table) for name, table in tables.items()}
    suspects = [(one, other, outlines[one], outlines[other]) for one, other in combinations(tables, 2)]
    suspects += [(one, other, cores[one], wholes[other]) for one, other in permutations(tables, 2)]
    for one, other, left, right in suspects:
        # Where both columns hold both spellings, they agree that these are two things.
        pairs = _unequal_pairs(left, right).filter(
            ~(
                pl.col("key").is_in(tables[other]["key"].implode())
                & pl.col("key_right").is_in(tables[one]["key"].implode())
            )
        )
        if len(pairs):
            ours, theirs = pairs.select("id", "id_right").sort(pl.all()).row(0)
            raise UserError(
                f"{shown([ours])} in {one} and {shown([theirs])} in {other} may be one id spelt in two ways; spell "
                "such ids alike if they are, and otherwise begin each set's ids with its own word, as in train_12"
            )


def _unequal_pairs(left: pl.DataFrame, right: pl.DataFrame) -> pl.DataFrame:
    """Ids that share a form. Two ids stand for each form on the right, so that the join cannot multiply rows."""
    ends = right.filter(pl.col("form").is_first_distinct() | pl.col("form").is_last_distinct())
    pairs = left.join(ends, on="form")
    return pairs.filter(pl.col("key") != pl.col("key_right"))


def _outlines(table: pl.DataFrame) -> pl.DataFrame:
    """Ids without their extension, punctuation and padding; and without their folders, where the rest is unique."""
    form = pl.col("key").str.replace(EXTENSION.replace("$", "(#.*)?$|/$"), "")
    form = form.str.replace_many(["\\", "%20"], ["/", " "])
    form = form.str.replace(r"(^|[^0-9])0+([0-9]+)$", "${1}${2}").str.replace_all(r"[-_.,: ]+", "_")
    whole = table.with_columns(form=form.str.replace_all("([^0-9])_", "${1}"))
    views = [whole]
    paths = whole.filter(pl.col("form").str.contains("/", literal=True))
    folders = pl.col("form").str.split("/")
    for depth in range(1, DEEPEST_TAIL + 1):
        view = paths.filter(folders.list.len() > depth).with_columns(folders.list.tail(depth).list.join("/"))
        if view["form"].n_unique() == len(view):
            views.append(view)
    return pl.concat(views)


def _wholes(table: pl.DataFrame) -> pl.DataFrame:
    """Ids as they are, and without their extension."""
    whole = table.with_columns(form=pl.col("key").str.replace_all("\\", "/", literal=True).str.strip_chars_start("./"))
    files = whole.filter(pl.col("form").str.contains(EXTENSION))
    return pl.concat([whole, files.with_columns(pl.col("form").str.replace(EXTENSION, ""))])


def _cores(table: pl.DataFrame) -> pl.DataFrame:
    """What another table may have kept of an id: its number, its start or its end, or its letters and digits."""
    stem = pl.col("key").str.replace(EXTENSION, "")
    forms = (
        stem.str.extract(r"(?:[^\p{L}0-9.]|^[a-z]*[g-z][a-z]*)0*([0-9]+)$"),  # a to f alone may begin a hash
        stem.str.extract(r"^[a-z]+[-_:](.+)$"),
        stem.str.extract(r"^0*(.*[0-9].*|.+\.[a-z]+)[-_:#][a-z]*[0-9]{1,4}$"),  # the nth caption or clip of it
        pl.when(stem.str.contains(EXTENSION)).then(stem),
        pl.col("key").str.replace_all(r"[-,. '{}]", ""),
    )
    cores = pl.concat([*(table.with_columns(form=form) for form in forms), *_parts(table)])
    return cores.filter(pl.col("form") != pl.col("key"))


def _parts(table: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """Each piece of `tensor(12)`, `12;13` or `x.jpg?w=9`, and each end of a path."""
    form = pl.col("form")
    table = table.filter(pl.col("key").str.contains(f"[{BETWEEN_PARTS}]"))
    pieces = table.with_columns(form=pl.col("key").str.extract_all(f"[^{BETWEEN_PARTS}]+"))
    yield pieces.explode("form", empty_as_null=True).with_columns(
        form.str.strip_chars(" .").str.replace("^0+([0-9]+)$", "${1}")
    )
    ends = table.with_columns(form=pl.col("key").str.replace_all("\\", "/", literal=True))
    ends = ends.with_columns(form.str.replace_all(r"""^[\w.]*[(\['"]+|[)\]'",]+$|[#?].*""", ""))
    while len(ends):
        yield ends
        ends = ends.with_columns(form=form.str.extract("(?s)/(.+)")).drop_nulls()


def _refuse_rounded_copies(tables: Mapping[str, pl.DataFrame]) -> None:
    """Refuse a column whose long ids could all have been through a float, if one is the rounding of another's id."""
    long = {name: table.filter(pl.col("key").str.contains("^[0-9]{16,38}$"))["key"] for name, table in tables.items()}
    for one, other in permutations((name for name in tables if len(long[name])), 2):
        for rounded in (_as_float_prints, _as_float_holds, _as_spreadsheet_cuts, _as_spreadsheet_rounds):
            if all(rounded(key) == key for key in long[one]):
                suspects = set(long[one]) - set(long[other])
                if original := next((key for key in long[other] if rounded(key) in suspects), None):
                    raise UserError(
                        f"{rounded(original)} in {one} looks like {original} of {other} with its last digits "
                        f"rounded away; {EXPORT_AGAIN}"
                    )


def _as_float_prints(digits: str) -> str:
    return str(int(Decimal(repr(float(digits)))))


def _as_float_holds(digits: str) -> str:
    return str(int(float(digits)))


def _as_spreadsheet_cuts(digits: str) -> str:
    return digits[:15].ljust(len(digits), "0")


def _as_spreadsheet_rounds(digits: str) -> str:
    return str(round(int(digits), 15 - len(digits)))
