"""Finding the wanted columns, however their names are typed and whatever stands above them."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path

from controlarm.errors import UserError

ROWS_SEARCHED = 50
MOST_ROWS = 20_000_000

# Names of columns that may say where an item came from, as `column_key` spells them.
ID_LIKE = (
    "^(?!category|class|label|licen[cs]e|lang|split|type|dataset|valid$).*"
    "(id|key|file|path|url|uri|hash|md5|sha1|sha256|image|img|photo|video|clip|audio|recording|speaker|scene|doc|"
    "document|article|patient|subject)(name|no|num|number|idx|index)?[xy]?$"
)

Row = Sequence[str | None]


@lru_cache(maxsize=4096)
def column_key(name: str) -> str:
    """`Source ID`, `source-id` and `sourceId` all name the column source_id."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).casefold())


@dataclass(frozen=True)
class Wanted:
    path: Path
    required: Sequence[str]
    optional: Sequence[str]
    further: str | None = None
    lists: Sequence[str] = ()

    @property
    def has_no_header(self) -> bool:
        """Whether the columns are asked for by number, as `#2`."""
        return any(re.fullmatch("#[0-9]+", name) for name in (*self.required, *self.optional))

    def names_field(self, name: str) -> bool:
        """Whether a field of a nested column is asked for, as `meta.id`."""
        return name.casefold() in map(str.casefold, (*self.required, *self.optional))

    def is_further(self, name: str) -> bool:
        """Whether a column is wanted for the pattern of its name alone."""
        key = column_key(name)
        named = key in map(column_key, (*self.required, *self.optional))
        return bool(self.further and not named and re.search(self.further, key))

    def fit(self, row: Row) -> tuple[int, int]:
        """How many required and optional columns a row names."""
        keys = {column_key(cell) for cell in row if cell}
        required, optional = (
            sum(column_key(name) in keys for name in names) for names in (self.required, self.optional)
        )
        return required, optional

    def is_header(self, row: Row) -> bool:
        required, optional = self.fit(row)
        return required == len(self.required) and required + optional > 0

    def rank(self, rows: Sequence[Row], number: int) -> tuple[int, int, int]:
        """A row's fit. A title loses a tie, as does a label and its value: `Source,COCO` above an empty row."""
        row, below, *_ = *rows[number : number + 2], (), ()
        filled = [cell.strip() for cell in row if cell]
        if not any(self.fit(row)):
            return 0, 0, min(len(filled), 2)
        return *self.fit(row), not (len(filled) == 2 and (filled[0].endswith(":") or not any(below)))

    def header_among(self, rows: Sequence[Row]) -> int:
        """The first of the rows that name the most wanted columns."""
        return max(range(len(rows)), key=lambda number: self.rank(rows, number), default=0)

    def refuse_second_header(self, rows: Sequence[Row]) -> None:
        """`rows` begin with the header. Where one word can make a header, a title may have been taken for it."""
        if self.required or not rows or not self.is_header(rows[0]):
            return
        first = next(position for position, cell in enumerate(rows[0]) if any(self.fit([cell])))
        for row in rows[1:]:
            cells = [part for cell in row for part in re.split("[,\t;|]", cell or "")]
            has_id = re.search("[0-9]", "".join(cells[first : first + 1]))
            if not has_id and self.fit(cells) >= self.fit(rows[0]):
                one, other = (shown(filter(None, each)) for each in (rows[0], row))
                raise UserError(
                    f"{self.path}: the rows ({one}) and ({other}) could each be the header; "
                    "delete the one that is not or, if the second is data, save the table as Parquet"
                )

    def positions(self, header: Row) -> dict[str, int]:
        """Where each wanted column is. An optional column that is absent is left out."""
        keys = [column_key(cell or "") for cell in header]
        names = [name for name in (*self.required, *self.optional) if column_key(name) in keys]
        if not self.is_header(header):
            missing = [name for name in self.required if name not in names]
            raise UserError(
                f"{self.path} has no column named {' and '.join(missing) or self.optional[0]} "
                f"(it has {shown(filter(None, header), 8) or 'nothing'}); add a header row, or rename the column"
            )
        for name in names:
            if keys.count(column_key(name)) > 1:
                raise UserError(f"{self.path} has more than one column named {name}; rename or remove the others")
        further = {cell: position for position, cell in enumerate(header) if cell and self.is_further(cell)}
        return {name: keys.index(column_key(name)) for name in names} | further

    def past_limit(self, count: int) -> bool:
        return count > MOST_ROWS

    def check_rows(self, count: int) -> None:
        if self.past_limit(count):
            raise UserError(f"{self.path} has more than {MOST_ROWS:,} rows, which is the limit; use a sample of it")


def shown(values: Iterable[str], most: int = 3) -> str:
    """A few of a user's values, for a message of one line."""
    texts = [repr(value if len(value) <= 60 else f"{value[:28]}...{value[-28:]}") for value in islice(values, most + 1)]
    return ", ".join(texts[:most] + ["..."] * (len(texts) > most))
