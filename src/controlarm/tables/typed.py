"""Tables whose cells have types: Parquet and xlsx. An id kept there as a large number has already lost digits."""

import re
import zipfile
import zlib
from pathlib import Path

import fastexcel
import polars as pl

from controlarm.errors import UserError
from controlarm.tables.header import ROWS_SEARCHED, Wanted, shown

SPREADSHEET_DIGITS = 15
SIGNIFICAND_BITS = {"Float16": 11, "Float32": 24, "Float64": 53}
MOST_SHEET_BYTES = 2 * 10**9
MOST_SHEET_CELLS = 100_000_000


def read_parquet(wanted: Wanted) -> pl.DataFrame:
    try:
        table = pl.scan_parquet(wanted.path, glob=False, hive_partitioning=False)
        schema = table.collect_schema()
        plain = [not (dtype.is_nested() or dtype == pl.Binary) for dtype in schema.dtypes()]
        positions = {
            name: position
            for name, position in wanted.positions(schema.names()).items()
            if plain[position] or not wanted.is_further(name)
        }
        wanted.check_rows(table.select(pl.len()).collect().item())
        frame = table.select(pl.nth(position).alias(name) for name, position in positions.items()).collect()
        lists = [name for name in wanted.lists if frame.schema.get(name) == pl.List(pl.String)]
        frame = frame.with_columns(pl.col(name).list.join("; ") for name in lists)
        return pl.DataFrame([_as_text(column, wanted.path) for column in frame])
    except pl.exceptions.PolarsError as error:
        raise _unreadable(wanted.path, "Parquet", error) from error


def read_xlsx(wanted: Wanted) -> pl.DataFrame:
    try:
        _check_unpacked_size(wanted.path)
        book = fastexcel.read_excel(wanted.path)
        sheet, above, header = _find_sheet(book, wanted)
        positions = wanted.positions(header)
        cells = book.load_sheet(sheet, header_row=None, dtypes="string").to_polars()
        wanted.refuse_second_header(cells[above:ROWS_SEARCHED].rows())
        for name, position in positions.items():
            if (long := cells.to_series(position).str.contains(f"^-?[0-9]{{{SPREADSHEET_DIGITS + 1},}}$")).any():
                # Read as booleans, cells that hold numbers have a value and cells that hold text have none.
                truths = book.load_sheet(sheet, header_row=None, dtypes="boolean").to_polars().to_series(position)
                _refuse_rounded(cells.to_series(position).filter(long & truths.is_not_null()).alias(name), wanted.path)
    except (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error) as error:
        raise _unreadable(wanted.path, "xlsx", error) from error
    filled = cells.slice(above + 1).filter(pl.any_horizontal(pl.all().str.strip_chars() != ""))
    return filled.select(pl.nth(position).alias(name) for name, position in positions.items())


def _find_sheet(book: fastexcel.ExcelReader, wanted: Wanted) -> tuple[str, int, tuple[str | None, ...]]:
    """The one sheet with the wanted columns, the number of rows above its header, and the header."""
    found = []
    for name in book.sheet_names:
        sheet = book.load_sheet(name, header_row=None, n_rows=ROWS_SEARCHED, dtypes="string")
        if sheet.visible == "visible" and (rows := sheet.to_polars().rows()):
            above = wanted.header_among(rows)
            found.append((name, above, rows[above]))
    if len(names := [name for name, _, header in found if wanted.is_header(header)]) > 1:
        raise UserError(
            f"{wanted.path}: the sheets {shown(names)} could each be the table; keep one, or hide the others"
        )
    return max(found, key=lambda sheet: wanted.fit(sheet[2]), default=("", 0, ()))


def _check_unpacked_size(path: Path) -> None:
    """A small file can unpack to a huge one, and the reader makes room for every cell up to the last one used."""
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MOST_SHEET_BYTES:
            raise UserError(f"{path} unpacks to more than the limit of {MOST_SHEET_BYTES:,} bytes; save it as Parquet")
        for name in archive.namelist():
            with archive.open(name) as member:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]{1,3})([0-9]{1,9})"', member.read(4096))
            if corner:
                columns = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(corner[1])))
                if columns * int(corner[2]) > MOST_SHEET_CELLS:
                    raise UserError(
                        f"{path} has a sheet that reaches to {(corner[1] + corner[2]).decode()}, past the limit of "
                        f"{MOST_SHEET_CELLS:,} cells; delete the stray cells, or save it as CSV"
                    )


def _as_text(column: pl.Series, path: Path) -> pl.Series:
    if column.dtype.is_nested():
        raise UserError(f"{path}: column {column.name} holds more than one value a row; give it one")
    if not column.dtype.is_float():
        return column.cast(pl.String)
    column = column.fill_nan(None)
    _refuse_rounded(column.filter(column.abs() >= 2.0 ** SIGNIFICAND_BITS[str(column.dtype)]), path)
    return column.cast(pl.Int64).cast(pl.String).zip_with(column == column.floor(), column.cast(pl.String))


def _refuse_rounded(numbers: pl.Series, path: Path) -> None:
    if len(numbers):
        raise UserError(
            f"{path}: column {numbers.name} holds {numbers[0]} as a floating-point number, which cannot keep all its "
            "digits; export it again from the original data, with that column as text"
        )


def _unreadable(path: Path, kind: str, error: Exception) -> UserError:
    cause = str(error).strip().partition("\n")[0]
    return UserError(f"{path} cannot be read as {kind} ({cause}); save or copy it again")
