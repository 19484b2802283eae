"""A set from what a program holds: texts, a data frame, embeddings, or images."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from PIL import Image

from controlarm.embeddings.image_files import SUFFIXES, ImageFile
from controlarm.errors import UserError
from controlarm.leaks.audit.items import Columns, HeldImage, Items, table_parts
from controlarm.tables.header import column_key, shown

ROWS_AT_ONCE = 4096


def held_items(data: Any, label: str, columns: Columns) -> Items:
    if isinstance(data, pl.LazyFrame):
        data = data.collect()
    if isinstance(data, list) and data and isinstance(data[0], Mapping):
        data = {name: [row.get(name) for row in data] for name in dict.fromkeys(key for row in data for key in row)}
    for names in "column_names", "columns":  # Arrow and Hugging Face; polars and pandas
        if hasattr(data, names):
            return _frame(data, list(getattr(data, names)), label, columns)
    if isinstance(data, Mapping):
        return _frame(data, list(data), label, columns)
    if columns.required():
        raise UserError(f"{label} is no table, so it has no column {columns.required()[0]}; pass a data frame")
    if getattr(data, "ndim", 1) > 1:
        return items_of_array(data, label)
    if not hasattr(data, "__len__") or isinstance(data, set | frozenset | bytes):
        raise UserError(f"{label} is a {type(data).__name__}; pass a path, a list, a data frame or an array")
    values = _listed(data)
    first = next((value for value in values if value is not None and not _is_nan(value)), "")
    if isinstance(first, Image.Image | os.PathLike) or np.ndim(first) > 1 or _names_an_image(first):
        return Items(label, images=_images(values, label))
    if np.ndim(first) == 1:
        return items_of_array(values, label)
    cells = _as_text(values, label)
    return Items(label, texts=cells) if isinstance(first, str) else Items(label, ids=cells)


def items_of_array(array: Any, label: str) -> Items:
    """[rows, width] are embeddings. Whole numbers in [rows, height, width], with or without channels, are images."""
    if getattr(array, "ndim", 2) == 2 or (array.ndim == 3 and "float" in str(array.dtype)):
        return Items(label, embeddings=unit_rows(array, label))
    return Items(label, images=_images(list(np.asarray(array)), label))


def unit_rows(array: Any, label: str) -> NDArray[np.float32]:
    import torch

    from controlarm.embeddings.reduction import reduce_items

    try:
        rows = array.detach().cpu() if torch.is_tensor(array) else torch.from_numpy(np.array(array, np.float32))
    except (TypeError, ValueError) as error:
        raise UserError(f"the rows of {label} are not numbers of one width, so they are no embeddings") from error
    unit, numbers = np.empty((len(rows), rows.shape[-1]), np.float32), torch.arange(len(rows))
    for start in range(0, len(rows), ROWS_AT_ONCE):
        some = slice(start, start + ROWS_AT_ONCE)
        unit[some] = reduce_items(rows[some].float(), label, numbers[some])
    return unit


def _frame(frame: Any, header: list[Any], label: str, columns: Columns) -> Items:
    spelt = {column_key(str(name)): name for name in header}

    def column(name: str) -> Any:
        if column_key(name) not in spelt:
            raise UserError(f"{label} has no column named {name} (it has {shown(map(str, header), 8)})")
        return frame[name if name in header else spelt[column_key(name)]]

    names = [*filter(None, (columns.text, columns.id, columns.group)), *(n for n in columns.optional() if n in spelt)]
    parts = table_parts(pl.DataFrame({name: _as_text(column(name), f"{label}, {name}") for name in names}), columns)
    if columns.image or "image" in spelt:
        values = _listed(column(columns.image or "image"))
        if columns.image or any(isinstance(value, Image.Image) for value in values[:1]):
            parts["images"] = _images(values, label)
    if columns.embedding or "embedding" in spelt:
        parts["embeddings"] = unit_rows(_listed(column(columns.embedding or "embedding")), label)
    if not parts:
        raise UserError(
            f"{label} has no column named text or id (it has {shown(map(str, header), 8)}); "
            "name its column with text=, id=, image= or embedding="
        )
    return Items(label, **parts)


def _as_text(values: Any, label: str) -> pl.Series:
    if isinstance(values, pl.Series) and not values.dtype.is_nested():
        return (values.fill_nan(None) if values.dtype.is_float() else values).cast(pl.String)
    cells = _listed(values)
    if any(not isinstance(cell, str) and np.ndim(cell) for cell in cells):
        raise UserError(f"{label} holds lists; give each row one value")
    return pl.Series([None if _is_nan(cell) else str(cell) for cell in cells], dtype=pl.String)


def _listed(values: Any) -> list[Any]:
    method = next((name for name in ("to_pylist", "to_list", "tolist") if hasattr(values, name)), None)
    return list(getattr(values, method)() if method else values)


def _is_nan(value: Any) -> bool:
    """None, NaN, or pandas' own blank."""
    return value is None or (isinstance(value, float) and value != value) or type(value).__name__ == "NAType"


def _names_an_image(value: Any) -> bool:
    """Path.is_file would raise on a long text."""
    return isinstance(value, str) and value.lower().endswith(SUFFIXES) and os.path.isfile(value)  # noqa: PTH113


def _images(values: list[Any], label: str) -> list[ImageFile]:
    return [_image(value, str(row), label) for row, value in enumerate(values)]


def _image(value: Any, name: str, label: str) -> ImageFile:
    if isinstance(value, str | os.PathLike):
        return ImageFile(Path(), Path(value).as_posix())
    if not isinstance(value, Image.Image):
        value = np.asarray(value)
        if value.ndim == 3 and value.shape[2] > 4:  # channels first, as PyTorch has them
            value = np.moveaxis(value, 0, 2)
        value = value[..., 0] if value.shape[2:] == (1,) else value
        is_grey, is_colour = value.ndim == 2, value.shape[2:] in ((3,), (4,))
        if not (value.dtype == np.uint8 and (is_grey or is_colour)) and not (value.dtype == np.uint16 and is_grey):
            raise UserError(
                f"row {name} of {label} is {value.dtype} {list(value.shape)}; give images as uint8, 0 to 255"
            )
    return HeldImage(Path(label), name, picture=value)
