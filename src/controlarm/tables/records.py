"""Tables made of records: JSON Lines, and WebDataset's samples. No number is ever parsed, so no digit is lost."""

import json
from collections.abc import Iterator
from functools import cache
from itertools import groupby, islice
from pathlib import Path
from typing import Any

import polars as pl

from controlarm.errors import UserError
from controlarm.tables.header import Wanted, column_key
from controlarm.tables.tar import Member, is_tar, members, read_member

IMAGE_SUFFIXES = (".avif", ".bmp", ".gif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp")
COLUMN_OF_PART = {"txt": "text", "text": "text", "caption": "text", "cls": "label"}
RECORDS_SEARCHED = 1000

decode = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None).decode


def record_header(wanted: Wanted) -> list[str]:
    return list({key: None for _, record in islice(_records(wanted), RECORDS_SEARCHED) for key in record})


def read_records(wanted: Wanted) -> pl.DataFrame:
    names = {column_key(name): name for name in (*wanted.required, *wanted.optional)}
    columns: dict[str, list[Any]] = {name: [] for name in names.values()}
    name_of = cache(lambda key: names.get(column_key(key)))
    is_further = cache(wanted.is_further)
    header: dict[str, None] = {}
    for count, (place, record) in enumerate(_records(wanted)):
        wanted.check_rows(count + 1)
        cells: dict[str, Any] = {}
        for key, value in record.items():
            name = name_of(key)
            header[name or key] = None
            if name and name in wanted.lists and not isinstance(value, dict):
                texts = value if isinstance(value, list) else [value]
                if name not in cells and all(isinstance(text, str | None) for text in texts):
                    cells[name] = texts
                    continue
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
    return pl.DataFrame(
        pl.Series(name, columns[name], pl.List(pl.String) if name in wanted.lists else pl.String)
        for name in wanted.positions(list(header))
    )


def _records(wanted: Wanted) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each record with its place. The fields of an inner object are named as in `meta.id`."""
    for place, record in _samples(wanted.path) if is_tar(wanted.path) else _json_values(wanted.path):
        if not isinstance(record, dict):
            raise UserError(f'{wanted.path}, {place}: this is no object; write each row like {{"name": "value"}}')
        inner = {
            f"{key}.{field}": part
            for key, value in record.items()
            if isinstance(value, dict)
            for field, part in value.items()
            if wanted.names_field(f"{key}.{field}")
        }
        yield place, record | inner


def _json_values(path: Path) -> Iterator[tuple[str, object]]:
    """Each line's value or, where the whole file is one array, each of its items."""
    with path.open(encoding="utf-8-sig") as file:
        for number, line in enumerate(file, 1):
            if line.lstrip().startswith("["):
                items = _parsed(line + file.read(), f"{path}, line {number}")
                yield from ((f"item {at}", item) for at, item in enumerate(items, 1))
            elif line.strip():
                yield f"line {number}", _parsed(line, f"{path}, line {number}")


def _samples(path: Path) -> Iterator[tuple[str, object]]:
    """Neighbouring files whose names agree up to the first point are one sample."""

    def key_of(member: Member) -> str:
        folder, slash, name = member.name.rpartition("/")
        return folder + slash + name.partition(".")[0]

    for key, parts in groupby(members(path), key_of):
        fields: dict[str, Any] = {}
        own: dict[str, Any] = {"key": key}
        for part in parts:
            kind = part.name.rpartition(".")[2].lower()
            if f".{kind}" in IMAGE_SUFFIXES:
                own.setdefault("image", part.name)
            elif kind in COLUMN_OF_PART:
                own[COLUMN_OF_PART[kind]] = read_member(path, part).decode("utf-8-sig")
            elif kind == "json":
                value = _parsed(read_member(path, part).decode("utf-8-sig"), f"{path}, {part.name}")
                fields |= value if isinstance(value, dict) else {}
        yield f"sample {key}", fields | own


def _parsed(text: str, place: str) -> Any:
    try:
        return decode(text)
    except (json.JSONDecodeError, RecursionError) as error:
        cause = getattr(error, "msg", "nested too deeply")
        raise UserError(f"{place}: not valid JSON ({cause}); write one whole object on each line") from error
