"""A training or test set, in the parts that can be compared."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl
from numpy.typing import NDArray
from PIL import Image

from controlarm.embeddings.image_files import ImageFile
from controlarm.errors import UserError


@dataclass(frozen=True)
class Columns:
    """The columns that the user named. Those that a table has under the usual names are read too."""

    text: str | None = None
    id: str | None = None
    group: str | None = None
    image: str | None = None
    embedding: str | None = None

    def required(self) -> list[str]:
        return list(dict.fromkeys(filter(None, (self.text, self.id, self.group, self.image))))

    def optional(self) -> list[str]:
        return [name for name in ("text", "id") if not getattr(self, name) and name not in self.required()]


@dataclass(frozen=True)
class Items:
    """Each part has one entry a row, or is None. `label` is what messages call the set."""

    label: str
    path: Path | None = None
    ids: pl.Series | None = None
    groups: pl.Series | None = None
    texts: pl.Series | None = None
    images: Sequence[ImageFile] | None = None
    embeddings: NDArray[Any] | None = None
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        counts = {name: len(part) for name, part in self.parts().items()}
        if len(set(counts.values())) > 1:
            listed = " and ".join(f"{count:,} {name}" for name, count in counts.items())
            raise UserError(f"{self.label} has {listed}; give every row one of each")
        if not any(counts.values()):
            raise UserError(f"{self.label} has no rows to compare; check that it is the right one")

    def __len__(self) -> int:
        return len(next(iter(self.parts().values())))

    def parts(self) -> dict[str, Any]:
        names = "ids", "groups", "texts", "images", "embeddings"
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}

    @cached_property
    def names(self) -> pl.Series:
        """A row's id, or else its image's path, or else its number from 0."""
        numbers = pl.int_range(len(self), eager=True).cast(pl.String)
        if self.ids is not None:
            return self.ids.fill_null("row " + numbers)
        return numbers if self.images is None else pl.Series([file.name for file in self.images])


@dataclass(frozen=True)
class HeldImage(ImageFile):
    """An image in memory, which the detectors and encoders read as they would a file."""

    picture: Any = field(default=None, repr=False, compare=False)

    def read(self) -> bytes:
        picture = self.picture if isinstance(self.picture, Image.Image) else Image.fromarray(self.picture)
        picture.save(buffer := io.BytesIO(), "TIFF" if picture.mode in ("CMYK", "I", "F") else "PNG", compress_level=0)
        return buffer.getvalue()


def table_parts(table: pl.DataFrame, columns: Columns) -> dict[str, Any]:
    """The ids, groups and texts of a table whose cells are text."""
    names = {"ids": columns.id or "id", "groups": columns.group, "texts": columns.text or "text"}
    return {part: table[name] for part, name in names.items() if name and name in table}
