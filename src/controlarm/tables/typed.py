"""Tables whose cells have types: Parquet and xlsx. An id kept there as a large number has already lost digits."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import fastexcel
import polars as pl

from controlarm.errors import UserError
from controlarm.tables.header import ROWS_SEARCHED, Wanted, shown

SPREADSHEET_DIGITS = 15
SIGNIFICAND_BITS = {"Float16": 11, "Float32": 24, "Float64": 53}
MOST_SHEET_BYTES = 2 * 10**9
MOST_SHEET_CELLS = 100_000_000


def parquet_header(wanted: Wanted) -> list[str]:
    with _readable(wanted.path, "Parquet"):
        return list(_parquet_columns(wanted)[1])


def read_parquet(wanted: Wanted) -> pl.DataFrame:
    with _readable(wanted.path, "Parquet"):
        table, columns = _parquet_columns(wanted)
        cells, types = zip(*columns.values(), strict=True) if columns else ((), ())
        chosen = {
            name: cells[position]
            for name, position in wanted.positions(list(columns)).items()
            if not (wanted.is_further(name) and (types[position].is_nested() or types[position] == pl.Binary))
        }
        wanted.check_rows(table.select(pl.len()).collect().item())
        frame = table.select(cell.alias(name) for name, cell in chosen.items()).collect()
        return pl.DataFrame([_as_text(column, wanted) for column in frame])


def scan_parquet(path: Path) -> tuple[pl.LazyFrame, pl.Schema]:
    with _readable(path, "Parquet"):
        table = pl.scan_parquet(path, glob=False, hive_partitioning=False)
        return table, table.collect_schema()


def holds_files(dtype: pl.DataType) -> bool:
    """Whether a column is as Hugging Face stores images and sounds: a struct of `bytes` and `path`."""
    return isinstance(dtype, pl.Struct) and dtype.to_schema().get("bytes") in (pl.Binary, pl.Null)


def _parquet_columns(wanted: Wanted) -> tuple[pl.LazyFrame, dict[str, tuple[pl.Expr, pl.DataType]]]:
    table, schema = scan_parquet(wanted.path)
    columns = {}
    for position, (name, dtype) in enumerate(schema.items()):
        column = pl.nth(position)
        columns[name] = column, dtype
        fields = dtype.to_schema() if isinstance(dtype, pl.Struct) else {}
        if holds_files(dtype) and "path" in fields and not wanted.is_further(name):
            columns[name] = column.struct.field("path"), pl.String()
        for field in fields:
            if wanted.names_field(f"{name}.{field}"):
                columns[f"{name}.{field}"] = column.struct.field(field), pl.Schema(fields)[field]
    return table, columns


def xlsx_header(wanted: Wanted) -> list[str]:
    with _readable(wanted.path, "xlsx"):
        _check_unpacked_size(wanted.path)
        return [name or "" for name in _find_sheet(fastexcel.read_excel(wanted.path), wanted)[2]]


def read_xlsx(wanted: Wanted) -> pl.DataFrame:
    with _readable(wanted.path, "xlsx"):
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


def _as_text(column: pl.Series, wanted: Wanted) -> pl.Series:
    if column.name in wanted.lists and column.dtype in (pl.List, pl.Array):
        return column.cast(pl.List(pl.String))
    if column.dtype.is_nested():
        raise UserError(f"{wanted.path}: column {column.name} holds more than one value a row; give it one")
    if not column.dtype.is_float():
        return column.cast(pl.String)
    column = column.fill_nan(None)
    _refuse_rounded(column.filter(column.abs() >= 2.0 ** SIGNIFICAND_BITS[str(column.dtype)]), wanted.path)
    return column.cast(pl.Int64).cast(pl.String).zip_with(column == column.floor(), column.cast(pl.String))


def _refuse_rounded(numbers: pl.Series, path: Path) -> None:
    if len(numbers):
        raise UserError(
            f"{path}: column {numbers.name} holds {numbers[0]} as a floating-point number, which cannot keep all its "
            "digits; export it again from the original data, with that column as text"
        )


@contextmanager
def _readable(path: Path, kind: str) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error) as error:
        cause = str(error).strip().partition("\n")[0]
        raise UserError(f"{path} cannot be read as {kind} ({cause}); save or copy it again") from error
