"""Users' tables, as people really save them, read as text."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from controlarm.errors import UserError
from controlarm.tables.guard import unguard
from controlarm.tables.header import Wanted
from controlarm.tables.ids import refuse_damaged
from controlarm.tables.text import read_json_lines, read_separated
from controlarm.tables.typed import read_parquet, read_xlsx

READERS = {
    ".csv": read_separated,
    ".tsv": read_separated,
    ".txt": read_separated,
    ".jsonl": read_json_lines,
    ".ndjson": read_json_lines,
    ".json": read_json_lines,
    ".parquet": read_parquet,
    ".xlsx": read_xlsx,
}
MOST_BYTES = 2 * 10**9


def read_table(
    path: Path,
    required: Sequence[str],
    optional: Sequence[str] = (),
    further: str | None = None,
    lists: Sequence[str] = (),
) -> pl.DataFrame:
    """The `required` columns and those `optional` ones that the file has, as text, under the names asked for.

    Columns of plain values whose `column_key` matches the pattern `further` come too, under their own names.
    A column of `lists` may hold lists of texts, which are joined by "; ".
    Empty rows are dropped. Cells lose their outer spaces, line ends inside them become "\\n", and empty ones are null.
    A column named `id` or `..._id` is refused where a spreadsheet has rounded its numbers.
    """
    reader = READERS.get(path.suffix.lower())
    if reader is None:
        raise UserError(f"{path} is not a kind of table that controlarm reads; save it as one of {', '.join(READERS)}")
    if not path.is_file():
        raise UserError(f"there is no file {path}; check its name and folder")
    if reader is not read_parquet and path.stat().st_size > MOST_BYTES:
        raise UserError(f"{path} is larger than the limit of {MOST_BYTES:,} bytes; save it as Parquet")
    try:
        frame = reader(Wanted(path, required, optional, further, lists))
    except UnicodeError as error:
        raise UserError(f"{path} is not UTF-8 text; save it again as UTF-8 (in Excel: CSV UTF-8, or xlsx)") from error
    cells = unguard(pl.all()) if reader in (read_separated, read_xlsx) else pl.all()
    frame = frame.select(cells.str.replace_all("\r\n?", "\n").str.strip_chars().replace("", None))
    for column in frame:
        if column.name == "id" or column.name.endswith("_id"):
            refuse_damaged(column, f"{path}, column {column.name}")
    return frame
