"""Tables in text files: separated values and JSON Lines. No number is ever parsed, so no digit is lost."""

import csv
import json
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import islice
from typing import Any, TextIO

import polars as pl

from controlarm.errors import UserError
from controlarm.tables.header import MOST_ROWS, ROWS_SEARCHED, Wanted, column_key

SEPARATORS = ",\t;|"
LONGEST_CELL = 10_000_000


def read_separated(wanted: Wanted) -> pl.DataFrame:
    csv.field_size_limit(LONGEST_CELL)
    with wanted.path.open(encoding="utf-8-sig", newline="") as file:
        separator, above = _layout(file, wanted)
        file.seek(0)
        lenient = _reader(file, separator, strict=False)
        header: list[str] = next(islice(lenient, above, None), [])
        positions = wanted.positions(header)
        width, lines_read = len(header), 0
        columns: dict[int, list[str]] = {position: [] for position in positions.values()}
        appenders = [(position, cells.append) for position, cells in columns.items()]
        rows = _reader(file, separator, strict=True)
        try:
            for row in islice(rows, MOST_ROWS):
                if len(row) != width:
                    if "".join(row[width:]).strip():
                        raise csv.Error(f"it has {len(row)} cells and the header has {width}")
                    row += [""] * (width - len(row))
                if "".join(row).strip():
                    for position, append in appenders:
                        append(row[position])
                lines_read = rows.line_num
        except csv.Error as error:
            raise UserError(
                f"{wanted.path}, line {lenient.line_num + lines_read + 1}: {error}; put a cell that holds "
                f'{separator!r} or a quotation mark between " marks, and double each " inside it'
            ) from error
        if next(rows, None) is not None:
            wanted.check_rows(MOST_ROWS + 1)
    return pl.DataFrame([pl.Series(name, columns[position], pl.String) for name, position in positions.items()])


def read_json_lines(wanted: Wanted) -> pl.DataFrame:
    names = {column_key(name): name for name in (*wanted.required, *wanted.optional)}
    columns: dict[str, list[str | None]] = {name: [] for name in names.values()}
    name_of = cache(lambda key: names.get(column_key(key)))
    is_further = cache(wanted.is_further)
    header: dict[str, None] = {}
    for count, (place, record) in enumerate(_records(wanted)):
        if not isinstance(record, dict):
            raise UserError(f'{wanted.path}, {place}: this is no object; write each row like {{"name": "value"}}')
        cells: dict[str, str | None] = {}
        for key, value in record.items():
            name = name_of(key)
            header[name or key] = None
            if name in wanted.lists and isinstance(value, list) and all(isinstance(item, str) for item in value):
                value = "; ".join(value)
            if name in cells or (name and isinstance(value, list | dict)):
                raise UserError(f"{wanted.path}, {place}: {name} has more than one value; give it one")
            if name:
                cells[name] = json.dumps(value) if isinstance(value, bool) else value
            elif is_further(key):
                if key not in columns:
                    columns[key] = [None] * count
                cells[key] = value if isinstance(value, str) else None
        for name, column in columns.items():
            column.append(cells.get(name))
    return pl.DataFrame([pl.Series(name, columns[name], pl.String) for name in wanted.positions(list(header))])


def _reader(file: TextIO, separator: str, strict: bool) -> Any:
    return csv.reader(file, delimiter=separator, skipinitialspace=True, strict=strict)


def _layout(file: TextIO, wanted: Wanted) -> tuple[str, int]:
    """The separator under which a header names the most wanted columns, and the number of rows above that header."""
    layouts = []
    for separator in "\t" + SEPARATORS if wanted.path.suffix.lower() == ".tsv" else SEPARATORS:
        file.seek(0)
        rows: list[list[str]] = []
        with suppress(csv.Error):  # under the wrong separator a quotation mark may never close
            rows.extend(islice(_reader(file, separator, strict=False), ROWS_SEARCHED))
        above = wanted.header_among(rows)
        header = rows[above] if rows else []
        layouts.append(((wanted.rank(rows, above), -above, len(header)), separator, above, rows))
    _, separator, above, rows = max(layouts, key=lambda layout: layout[0])
    wanted.refuse_second_header(rows[above:])
    return separator, above


def _records(wanted: Wanted) -> Iterator[tuple[str, object]]:
    """Each line's value or, where the whole file is one array, each of its items."""
    decode = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None).decode
    with wanted.path.open(encoding="utf-8-sig") as file:
        for number, line in enumerate(file, 1):
            wanted.check_rows(number)
            try:
                if line.lstrip().startswith("["):
                    yield from ((f"item {at}", item) for at, item in enumerate(decode(line + file.read()), 1))
                elif line.strip():
                    yield f"line {number}", decode(line)
            except (json.JSONDecodeError, RecursionError) as error:
                cause = getattr(error, "msg", "nested too deeply")
                raise UserError(
                    f"{wanted.path}, line {number}: not valid JSON ({cause}); write one whole object on each line"
                ) from error
