"""What a folder of users' tables holds. Every problem is found here, at once, before anything is hashed or encoded."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import permutations
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from controlarm.embeddings.cache_columns import vector_columns
from controlarm.embeddings.cache_ids import ids_beside
from controlarm.embeddings.encoders import Encoder
from controlarm.embeddings.image_files import ImageFile
from controlarm.errors import Problems, UserError
from controlarm.sources.identity import SPLITS, rows_of, shares_source
from controlarm.sources.own import identity_from_tables
from controlarm.sources.own_items import JOINED, Items
from controlarm.sources.own_tables import (
    ID_COLUMNS,
    column_for,
    first_rows,
    header_of,
    identity_columns,
    named_column,
    other_id_columns,
)
from controlarm.sources.raw import refuse_blank, refuse_same_texts
from controlarm.sources.roles import ROLES, SPLIT_OF_ROLE, Role
from controlarm.sources.settings import Reading
from controlarm.tables.header import column_key, shown
from controlarm.tables.shards import shards_of

SAME_VECTOR = 0.9995  # the cosine of one input, embedded in two batches


@dataclass
class Survey:
    tables: Mapping[str, Path]
    caches: Mapping[Role, Path]
    images: dict[Role, list[Path]]
    encoders: Mapping[str, Encoder]
    reading: Reading
    findings: list[tuple[str, str]] = field(default_factory=list)
    _widths: dict[str, int] = field(default_factory=dict)
    _reordered: dict[Role, int] = field(default_factory=dict)  # the lengths of the caches whose ids gave another order
    _without_ids: dict[Role, int] = field(default_factory=dict)

    def run(self) -> None:
        """Settle which rows are one item and which images are in use, and refuse with a list of all that is wrong."""
        problems = Problems()
        with problems.noted():
            self._check_column_options()
        with problems.noted():
            self.reading = self.reading.model_copy(update={"x_item": self._x_item()})
        with problems.noted():
            self._describe_tables(identity_from_tables(self.tables, self.reading))
        for role in ROLES:
            with problems.noted():
                self._check_role(role)
        with problems.noted():
            self._check_partners()
        problems.refuse()

    def ids_of(self, role: Role) -> Path | None:
        beside = ids_beside(self.caches[role])
        return None if beside == self.tables[SPLIT_OF_ROLE[role]] else beside

    def _items(self, split: str) -> Items:
        return Items(self.tables[split], split, self.reading)

    def _check_column_options(self) -> None:
        for key, name in self.reading.columns.items():
            named = (named_column(path, table, key, self.reading) for table, path in self.tables.items())
            if "." not in key and key != "embedding" and not any(named):
                raise UserError(f"no table has the column {shown([name])}; correct --column {key}={name}")

    def _describe_tables(self, identity: pl.DataFrame) -> None:
        for name, path in self.tables.items():
            named, header = identity_columns(path, name, self.reading), header_of(path, self.reading)
            ours = ("item_id", "id", "source_id", "source", *(("category", "length") if name == "train_y" else ()))
            own = [column for column in header if column_key(column) in map(column_key, ours)]
            used = [f"{column} as {meaning}" for meaning, column in named.items()]
            used += [column for column in own if column not in named.values()]
            count = f"{len(rows_of(identity, name)):,} items; " if name in SPLITS else ""
            self.findings.append((name, f"{path.name}: {count}columns {', '.join(used)}"))
        x, y, validation = (rows_of(identity, split) for split in SPLITS)
        shared = [int(shares_source(y, other).sum()) for other in (validation, x)]
        unknown = int((~y["known"]).sum())
        overlap = f"{shared[0]:,} share a source with validation, {shared[1]:,} with train_x, {unknown:,} are unknown"
        self.findings.append(("overlap", f"of {len(y):,} train_y items, {overlap}"))
        if leaked := int(shares_source(x, validation).sum()):
            self.findings.append(("", f"{leaked:,} train_x items share a source with validation, which stops a run"))

    def _check_role(self, role: Role) -> None:
        items, encoder = self._items(SPLIT_OF_ROLE[role]), self.encoders.get(role[-1])
        if encoder and encoder.image:
            if role not in self.images:
                raise UserError(f"{encoder.name} needs the {role} images, and none were found; give --images PLACE")
            files, column = items.images(role, self.images[role])
            self.findings.append((f"{role} input", f"{len(set(files)):,} images, {_named_by(column)}"))
        elif encoder:
            texts = refuse_blank(items.texts(role), role, items.path.name)
            if role == "validation_x" and "y" in self.encoders and self.encoders["y"].text:
                refuse_same_texts(texts, items.texts("validation_y"))
            self.findings.append((f"{role} input", f"{sum(map(len, texts)):,} texts in {items.text_column(role)}"))
        elif role in self.caches:
            self._check_cache(role, items)
        else:
            self.findings.append((f"{role} input", f"none; a run needs embeddings or --{role[-1]}-encoder"))

    def _check_cache(self, role: Role, items: Items) -> None:
        from controlarm.embeddings.reduction import reduced_parts, refuse_repeats  # torch, which little else needs

        path, cache = self.caches[role], self._open(role)
        if (width := self._widths.setdefault(role[-1], cache.shape[-1])) != cache.shape[-1]:
            raise UserError(f"train_{role[-1]} is {width} wide and {role} is {cache.shape[-1]}; use one encoder")
        rows, how = items.cache_rows(role, path, self.ids_of(role), len(cache))
        if not how.startswith(JOINED):
            self._without_ids[role] = len(cache)
        elif not np.array_equal(rows[:, 0].argsort(), items.rows[:, 0].argsort()):
            self._reordered[role] = len(cache)
        parts = reduced_parts(cache, rows, path.name)
        if role == "validation_x" and not self.reading.x_item:
            refuse_repeats(np.concatenate([part.numpy() for part in parts]), path.name)
        for _ in parts:  # each refuses a row that is zero or NaN
            pass
        if (first := shards_of(path)[0]).suffix.lower() == ".parquet":
            names = vector_columns(first, self.reading.embedding_column(role))
            how = f"from {' to '.join(dict.fromkeys([names[0], names[-1]]))}, {how}"
        self.findings.append((f"{role} input", f"{len(cache):,} embeddings of width {cache.shape[-1]}, {how}"))

    def _check_partners(self) -> None:
        """Paired embeddings are often saved in one order, with the ids beside only one of them."""
        for one, other in permutations(role for role in ROLES if SPLIT_OF_ROLE[role] == "validation"):
            if one in self._reordered and self._reordered[one] == self._without_ids.get(other):
                ours, theirs = self.caches[one], self.caches[other]
                raise UserError(
                    f"the ids of {ours.name} show another order than {self.tables['validation'].name}'s, and "
                    f"{theirs.name} has none, so it may follow either; list its ids in {theirs.stem}_ids.csv"
                )

    def _open(self, role: Role) -> Any:
        from controlarm.embeddings.caches import open_cache

        return open_cache(self.caches[role], self.reading.embedding_column(role))

    def _x_item(self) -> str | None:
        """The column whose equal cells mark the validation rows of one x item, as an image's captions."""
        path = self.tables["validation"]
        if self.reading.planted_overlap is not None:
            return None
        if named := column_for(path, "validation", ["x_item"], ["x_item"], self.reading):
            return named
        items, encoder = self._items("validation"), self.encoders.get("x")
        groups = {column: first_rows(items.cells(column).list.first()) for column in self._may_name_x(items)}
        repeated = {column: firsts for column, firsts in groups.items() if firsts.n_unique() < len(firsts)}
        if "validation_x" in self.caches and not encoder:
            fitting = (column for column, firsts in repeated.items() if self._fits_cache(items, firsts))
            return min(fitting, key=lambda column: repeated[column].n_unique(), default=None)
        column = next(iter(groups), None)
        if "validation_x" in self.images and not (encoder and encoder.text):
            with suppress(UserError):  # this is reported with the images
                files, column = items.images("validation_x", self.images["validation_x"])
                if not column:  # the table holds them, so their bytes tell
                    fitting = (name for name, firsts in repeated.items() if _are_copies(files, firsts))
                    column = min(fitting, key=lambda name: repeated[name].n_unique(), default=None)
        elif column and column_key(column) in ("sourceid", "source"):
            return None  # the frames of one scene are different items
        return column if column in repeated else None

    def _may_name_x(self, items: Items) -> Iterator[str]:
        """The likeliest columns first."""
        path, encoder = items.path, self.encoders.get("x")
        if encoder and encoder.text:
            yield items.text_column("validation_x")
            return
        named = identity_columns(path, "validation", self.reading)
        usual = (column_for(path, "validation", (), [name], self.reading) for name in (*ID_COLUMNS, "source"))
        likely = [column_for(path, "validation", ("image_x", "image"), ("image_x", "image"), self.reading)]
        likely += [named.get("item_id"), *items.image_columns("validation_x"), *usual, *named.values()]
        yield from dict.fromkeys(filter(None, [*likely, *other_id_columns(items.table)]))

    def _fits_cache(self, items: Items, firsts: pl.Series) -> bool:
        """Whether the x embeddings have one row for each group, or the same in all its rows."""
        from torch import cosine_similarity

        from controlarm.embeddings.reduction import reduced_parts

        cache, path = self._open("validation_x"), self.caches["validation_x"]
        try:
            rows, _ = items.cache_rows("validation_x", path, self.ids_of("validation_x"), len(cache))
        except UserError:
            return len(cache) == firsts.n_unique()
        ours, theirs = (reduced_parts(cache, each, path.name) for each in (rows, rows[firsts.to_numpy()]))
        return all((cosine_similarity(one, other) > SAME_VECTOR).all() for one, other in zip(ours, theirs, strict=True))


def _are_copies(files: list[ImageFile], firsts: pl.Series) -> bool:
    return all(row == first or files[row].read() == files[first].read() for row, first in enumerate(firsts))


def _named_by(column: str | None) -> str:
    return f"named in {column}" if column else "in the table itself"
