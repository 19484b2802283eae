"""Users' tables, as people really save them, read as text."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from controlarm.errors import UserError
from controlarm.tables.guard import unguard
from controlarm.tables.header import Wanted
from controlarm.tables.ids import refuse_damaged
from controlarm.tables.records import read_records, record_header
from controlarm.tables.shards import one_series
from controlarm.tables.tar import is_tar
from controlarm.tables.text import find_layout, read_separated, separated_header
from controlarm.tables.typed import parquet_header, read_parquet, read_xlsx, xlsx_header

MOST_BYTES = 2 * 10**9


@dataclass(frozen=True)
class Reader:
    header: Callable[[Wanted], list[str]]
    rows: Callable[[Wanted], pl.DataFrame]
    from_spreadsheets: bool = False
    in_memory: bool = True


READERS = {
    **dict.fromkeys((".csv", ".tsv", ".txt"), Reader(separated_header, read_separated, from_spreadsheets=True)),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), Reader(record_header, read_records)),
    ".parquet": Reader(parquet_header, read_parquet, in_memory=False),
    ".xlsx": Reader(xlsx_header, read_xlsx, from_spreadsheets=True),
    ".tar": Reader(record_header, read_records, in_memory=False),
}


def read_table(
    path: Path,
    required: Sequence[str],
    optional: Sequence[str] = (),
    further: str | None = None,
    lists: Sequence[str] = (),
    keep_lists: bool = False,
) -> pl.DataFrame:
    """The `required` columns and those `optional` ones that the table has, as text, under the names asked for.

    `path` is a file, a folder of shards or a pattern such as `train-*.parquet`. `meta.id` names a field of a nested
    column, and `#2` the second column of a text file that has no header. A column of images gives their names.
    Columns of plain values whose `column_key` matches the pattern `further` come too, under their own names.
    A column of `lists` may hold several texts a row: joined by "; " or, with `keep_lists`, always as a list.
    Empty rows and a last row of sums are dropped. Cells lose their outer spaces, line ends inside them become "\\n",
    and empty ones are null.
    A column named `id` or `..._id` is refused where a spreadsheet has rounded its numbers.
    """
    wanted, frames = Wanted(path, required, optional, further, lists), []
    for file in one_series(path, READERS):
        with _reader_of(file) as reader:
            frame = reader.rows(replace(wanted, path=file))
        frames.append(pl.DataFrame(_tidied(column, reader, column.name in lists, keep_lists) for column in frame))
        frames[-1] = _without_footer(frames[-1]) if reader.from_spreadsheets else frames[-1]
        wanted.check_rows(sum(map(len, frames)))
    table = pl.concat(frames, how="diagonal")
    for column in table:
        if column.dtype == pl.String and (column.name == "id" or column.name.endswith("_id")):
            refuse_damaged(column, f"{path}, column {column.name}")
    return table


def table_columns(path: Path, likely: Sequence[str] = ()) -> list[str]:
    """The names in its header, without reading its rows. `likely` names help to find a header below a title."""
    file = one_series(path, READERS)[0]
    with _reader_of(file) as reader:
        return [name.strip() for name in reader.header(Wanted(file, (), likely)) if name.strip()]


def has_semicolons(path: Path, likely: Sequence[str]) -> bool:
    """Whether it is a text table as saved where a comma marks decimals."""
    file = one_series(path, READERS)[0]
    if file.suffix.lower() not in (".csv", ".txt"):
        return False
    return find_layout(Wanted(file, (), likely)).separator == ";"


@contextmanager
def _reader_of(path: Path) -> Iterator[Reader]:
    reader = READERS.get(".tar" if is_tar(path) else path.suffix.lower())
    if reader is None:
        raise UserError(f"{path} is not a kind of table that controlarm reads; save it as one of {', '.join(READERS)}")
    if reader.in_memory and path.stat().st_size > MOST_BYTES:
        raise UserError(f"{path} is larger than the limit of {MOST_BYTES:,} bytes; save it as Parquet")
    try:
        yield reader
    except UnicodeError as error:
        raise UserError(f"{path} is not UTF-8 text; save it again as UTF-8 (in Excel: CSV UTF-8, or xlsx)") from error


def _without_footer(table: pl.DataFrame) -> pl.DataFrame:
    """A last row may be a sheet's sums, with their label and gaps, or the end of a pasted block."""
    last = [cell[0] if isinstance(cell, list) and cell else cell or "" for row in table[-1:].rows() for cell in row]
    words = " ".join(cell for cell in last if not re.fullmatch("[-0-9.,]*", cell))
    is_sum = "" in last and re.fullmatch("(?i)(grand )?(total|sum):?", words)
    return table[:-1] if is_sum or words == "```" else table


def _tidied(column: pl.Series, reader: Reader, several: bool, keep_lists: bool) -> pl.Series:
    def tidy(cells: pl.Expr) -> pl.Expr:
        cells = unguard(cells) if reader.from_spreadsheets else cells
        return cells.str.replace_all("\r\n?", "\n").str.strip_chars().replace("", None)

    if column.dtype == pl.List:
        column = column.list.eval(tidy(pl.element())).list.drop_nulls()
        return column if keep_lists else column.list.join("; ").replace("", None)
    if column.str.contains(r"^(?:['\s]|$)|\s$|\r").any():  # one pass, where most columns need no more
        column = column.to_frame().select(tidy(pl.first())).to_series()
    if several and keep_lists:
        return column.to_frame().select(pl.concat_list(pl.first()).list.drop_nulls()).to_series()
    return column
