"""Tables of separated values. No number is ever parsed, so no digit is lost."""

import csv
import io
import re
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any, TextIO

import polars as pl

from controlarm.errors import UserError
from controlarm.tables.header import ROWS_SEARCHED, Wanted

SEPARATORS = ",\t;|"
LONGEST_CELL = 10_000_000


@dataclass(frozen=True)
class Layout:
    separator: str
    header: list[str]
    lines_above_rows: int
    first_rows: list[list[str]]  # from the header on


def separated_header(wanted: Wanted) -> list[str]:
    return find_layout(wanted).header


def read_separated(wanted: Wanted) -> pl.DataFrame:
    layout = find_layout(wanted)
    wanted.refuse_second_header(layout.first_rows)
    positions = wanted.positions(layout.header)
    content = wanted.path.read_bytes()
    if _is_regular(content, layout.separator):
        with suppress(pl.exceptions.PolarsError):  # cells past the header's, or bytes that are no UTF-8
            return _read(content, layout.separator, layout.lines_above_rows, len(layout.header), positions, wanted)
    return _read(_made_regular(wanted, layout), ",", 0, len(layout.header), positions, wanted)


def _read(
    content: bytes, separator: str, skip: int, width: int, positions: dict[str, int], wanted: Wanted
) -> pl.DataFrame:
    rows = pl.scan_csv(
        content,
        has_header=False,
        separator=separator,
        skip_lines=skip,
        schema={str(position): pl.String for position in range(width)},
        missing_columns="insert",
        raise_if_empty=False,
    ).filter(pl.any_horizontal(pl.all().str.strip_chars_start() != ""))
    if wanted.past_limit(content.count(b"\n")):
        wanted.check_rows(rows.select(pl.len()).collect().item())
    return rows.select(pl.nth(position).alias(name) for name, position in positions.items()).collect()


def _is_regular(content: bytes, separator: str) -> bool:
    """Whether quotation marks only enclose whole cells, and lines end in LF. polars misreads the rest."""
    if b'"' not in content and b"\r" not in content:
        return True
    between = re.escape(separator) if separator != "\t" else r"\t"
    cell = rf'(?:"(?:[^"]|"")*"|[^"\r\n{between}]*)'
    text = pl.Series([content]).cast(pl.String, strict=False)
    return bool(text.str.contains(rf"\A\x{{feff}}?{cell}(?:(?:{between}|\r?\n){cell})*\z").item())


def _made_regular(wanted: Wanted, layout: Layout) -> bytes:
    """The rows below the header, written again. An error names its line."""
    width, written, lines_read = len(layout.header), io.StringIO(), 0
    writer = csv.writer(written, quoting=csv.QUOTE_ALL)
    with wanted.path.open(encoding="utf-8-sig", newline="") as file:
        lines = list(islice(file, layout.lines_above_rows, None))
    # Tab-separated files often quote nothing, and a text may then begin with a quotation mark.
    unquoted = layout.separator == "\t" and width > 1 and all(line.count("\t") == width - 1 for line in lines)
    rows = _reader(lines, layout.separator, strict=True)
    try:
        for row in rows:
            if "".join(row[width:]).strip():
                raise csv.Error(f"it has {len(row)} cells and the header has {width}")
            if unquoted and rows.line_num > lines_read + 1:
                raise csv.Error
            writer.writerow(row[:width])
            lines_read = rows.line_num
    except csv.Error as error:
        if not unquoted:
            raise UserError(
                f"{wanted.path}, line {layout.lines_above_rows + lines_read + 1}: {error}; put a cell that holds "
                f'{layout.separator!r} or a quotation mark between " marks, and double each " inside it'
            ) from error
        csv.writer(written := io.StringIO(), quoting=csv.QUOTE_ALL).writerows(line.split("\t") for line in lines)
    return written.getvalue().encode()


def _reader(lines: TextIO | list[str], separator: str, strict: bool) -> Any:
    csv.field_size_limit(LONGEST_CELL)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def find_layout(wanted: Wanted) -> Layout:
    """The separator and the row under which a header names the most wanted columns."""
    candidates: list[tuple[Any, Layout]] = []
    with wanted.path.open(encoding="utf-8-sig", newline="") as file:
        for separator in "\t" + SEPARATORS if wanted.path.suffix.lower() == ".tsv" else SEPARATORS:
            file.seek(0)
            reader, rows, ends = _reader(file, separator, strict=False), [], []
            with suppress(csv.Error):  # under the wrong separator a quotation mark may never close
                for row in islice(reader, ROWS_SEARCHED):
                    rows.append(row)
                    ends.append(reader.line_num)
            if wanted.has_no_header:
                width = min(map(len, filter(None, rows)), default=1)
                layout = Layout(separator, [f"#{number + 1}" for number in range(width)], 0, [])
                candidates.append(((width > 1 and separator == "\t", width), layout))
            else:
                above = wanted.header_among(rows)
                layout = Layout(separator, rows[above] if rows else [], ends[above] if rows else 0, rows[above:])
                candidates.append(((wanted.rank(rows, above), -above, len(layout.header)), layout))
    return max(candidates, key=lambda candidate: candidate[0])[1]
