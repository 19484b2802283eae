"""Run every detector that the two sets allow."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from controlarm.errors import UserError
from controlarm.groups.pairs import Found, count_with_repeats, distinct, pairs_of, renumbered, strictest, with_repeats
from controlarm.leaks.audit.encoding import Function, encode, encoded_part, named_encoder
from controlarm.leaks.audit.files import read_items
from controlarm.leaks.audit.identities import are_row_numbers, find_equal
from controlarm.leaks.audit.items import Columns, Items
from controlarm.leaks.audit.memory import held_items
from controlarm.leaks.audit.result import Audit
from controlarm.leaks.defaults import ALIGNED, COSINE, NEAR_MISS_ALIGNED
from controlarm.tables.header import shown

MOST_LISTED = 1_000_000
# Where more than this share of all pairs reach the cosine, it measures the encoder and not the leak.
MOST_ALIKE, LEAST_ROWS_TO_TELL = 0.25, 20
DETECTORS = {
    "ids": ["id"],
    "groups": ["group"],
    "texts": ["text", "edited", "contained"],
    "images": ["bytes", "pixels", "aligned"],
    "embeddings": ["cosine"],
}


def audit(
    train: Any,
    test: Any,
    *,
    text: str | None = None,
    id: str | None = None,
    group: str | None = None,
    image: str | None = None,
    embedding: str | None = None,
    ids: str | None = None,
    encoder: str | Function | None = None,
    aligned: float = ALIGNED,
    cosine: float = COSINE,
) -> Audit:
    """Find the test items that the training set holds too.

    Each set is a path (images, a table or embeddings), a list of texts or images, a data frame, or an array.
    `text`, `id`, `group`, `image` and `embedding` name columns; `text` and `id` are read by default. `ids` says how ids
    that are spelt in two ways join: "distinct", or a regular expression. `encoder` is an entry of conf/encoders.yaml,
    or a function from a list of texts or Pillow images to their embeddings. `aligned` and `cosine` are the least
    scores at which those detectors match.
    """
    for name, least in ("aligned", aligned), ("cosine", cosine):
        if not 0.5 <= least < 1:
            raise UserError(f"{name} must be at least 0.5 and below 1, not {least}")
    model = named_encoder(encoder) if isinstance(encoder, str) else encoder
    columns = Columns(text, id, group, image, embedding)
    search = Search(_items(test, "the test set", columns), _items(train, "the training set", columns))
    parts = search.shared_parts(columns)
    encoded = encoded_part(model, {*parts}) if model else None
    for part in parts:
        if part in ("ids", "groups"):
            labels = search.test.label, search.train.label
            search.found[part] = find_equal(DETECTORS[part][0], *search.both(part), labels, ids)
        elif part == "texts":
            search.compare_texts()
        elif part == "images":
            search.compare_images(aligned)
        elif not model:
            search.compare_embeddings(cosine)
    if model and encoded:
        search.compare_encoded(model, encoded, cosine)
    detectors = [name for part in [*parts, *(["embeddings"] if model else [])] for name in DETECTORS[part]]
    thresholds = {name: least for name, least in (("aligned", aligned), ("cosine", cosine)) if name in detectors}
    return search.result(tuple(dict.fromkeys(detectors)), thresholds)


def _items(data: Any, label: str, columns: Columns) -> Items:
    if isinstance(data, Items):
        return data
    return read_items(Path(data), columns) if isinstance(data, str | os.PathLike) else held_items(data, label, columns)


@dataclass
class Search:
    """What has been found so far. In its pairs, `row` is a test row and `other_row` a training row."""

    test: Items
    train: Items
    found: dict[str, Found] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    near_misses: Found | None = None
    files: tuple[NDArray[Any], NDArray[Any]] | None = None
    featureless: list[tuple[str, str]] = field(default_factory=list)

    def both(self, part: str) -> tuple[Any, Any]:
        return getattr(self.test, part), getattr(self.train, part)

    def shared_parts(self, columns: Columns) -> list[str]:
        ours, theirs = self.test.parts(), self.train.parts()
        parts = [part for part in DETECTORS if part in ours and part in theirs]
        if not parts:
            raise UserError(
                f"{self.train.label} has {' and '.join(theirs)}, and {self.test.label} has {' and '.join(ours)}; "
                "give two sets of one kind"
            )
        self.notes += [*self.train.notes, *self.test.notes]
        for items in self.train, self.test:
            self.notes += [
                f"Only {items.label} has {part}, so none were compared." for part in items.parts() if part not in parts
            ]
        if "images" in parts and "texts" in parts and not columns.text:
            parts.remove("texts")
            self.notes.append(
                "Texts were not compared: equal captions do not show one scene. --text text compares them."
            )
        if "ids" in parts and are_row_numbers(self.test, self.train):
            parts.remove("ids")
            remedy = f"If they name the same things in both, give --group {columns.id or 'id'}"
            if not parts:
                raise UserError(
                    f"both sets number their own rows, which leaves nothing to compare; name a column with --text or "
                    f"--image. {remedy}"
                )
            self.notes.append(f"Both sets number their own rows, so their ids were not compared. {remedy}.")
        return parts

    def compare_texts(self) -> None:
        from controlarm.leaks.texts.search import find_texts

        found = self.found["texts"] = find_texts(*self.both("texts"))
        for items, first_rows in (self.train, found.theirs), (self.test, found.ours):
            if first_rows.is_null().all():
                raise UserError(f"no row of {items.label} has a word in its text; name the right column with --text")
            if empty := first_rows.null_count():
                self.notes.append(f"Rows of {items.label} with no word in their text were not compared: {empty:,}.")

    def compare_images(self, least: float) -> None:
        from controlarm.leaks.images.fingerprints import fingerprints
        from controlarm.leaks.images.search import find_images

        ours, theirs = (fingerprints(files, phash=False) for files in self.both("images"))
        found, matched = find_images(ours, theirs, least - NEAR_MISS_ALIGNED), pl.col("score") >= least
        self.found["images"] = replace(found, pairs=found.pairs.filter(matched))
        self.near_misses = replace(found, pairs=found.pairs.filter(~matched))
        self.files = ours["bytes"], theirs["bytes"]
        for side, items, prints in ("train", self.train, theirs), ("test", self.test, ours):
            if names := items.names.filter(prints["featureless"]).to_list():
                self.featureless += [(side, name) for name in names]
                self.notes.append(
                    f"Featureless images in {items.label}, which were not compared by their look: {len(names):,} "
                    f"({shown(names)})."
                )

    def compare_embeddings(self, least: float) -> None:
        rows = (pl.int_range(len(items), eager=True) for items in (self.test, self.train))
        self.found["embeddings"] = Found(strictest({"cosine": _close(*self.both("embeddings"), least)}), *rows)

    def compare_encoded(self, encoder: Any, part: str, least: float) -> None:
        """Each distinct item is encoded once, and a blank one not at all."""
        found = self.found[part]
        rows, other_rows = distinct(found.ours), distinct(found.theirs)
        if len(rows) and len(other_rows):
            close = _close(encode(encoder, self.test, part, rows), encode(encoder, self.train, part, other_rows), least)
            close = strictest({"cosine": renumbered(close, rows, other_rows)})
            further = close.join(found.pairs, on=["row", "other_row"], how="anti")
            self.found[part] = replace(found, pairs=pl.concat([found.pairs, further]))

    def result(self, detectors: tuple[str, ...], thresholds: dict[str, float]) -> Audit:
        pairs = pl.concat(self._all_rows(found) for found in self.found.values())
        if self.files:
            same_file = self.files[0][pairs["row"].to_numpy()] == self.files[1][pairs["other_row"].to_numpy()]
            is_copy = (pl.col("detector") == "pixels") & pl.Series(same_file)
            pairs = pairs.with_columns(detector=pl.when(is_copy).then(pl.lit("bytes")).otherwise("detector"))
        near = pairs.clear()
        if self.near_misses:
            best = with_repeats(self.near_misses.pairs, self.near_misses.ours, None).join(pairs, on="row", how="anti")
            near = best.sort("score", "other_row", descending=[True, False]).unique("row", keep="first")
        matches, near_misses = (self._named(each, detectors) for each in (pairs, near))
        featureless = pl.DataFrame(self.featureless, {"set": pl.String, "name": pl.String}, orient="row")
        groups = self.found["groups"].theirs if "groups" in self.found else None
        return Audit(
            self.train, self.test, matches, near_misses, featureless, detectors, thresholds, tuple(self.notes), groups
        )

    def _all_rows(self, found: Found) -> pl.DataFrame:
        if (count := count_with_repeats(found.pairs, found.ours, found.theirs)) <= MOST_LISTED:
            return with_repeats(found.pairs, found.ours, found.theirs)
        self.notes.append(f"Of {count:,} matching pairs, only enough are listed to give each leaked row a match.")
        best = found.pairs.sort("score", "row", "other_row", descending=[True, False, False])
        of_test = with_repeats(best.unique(["row", "detector"], keep="first"), found.ours, None)
        of_train = with_repeats(best.unique(["other_row", "detector"], keep="first"), None, found.theirs)
        return pl.concat([of_test, of_train]).unique()

    def _named(self, pairs: pl.DataFrame, detectors: tuple[str, ...]) -> pl.DataFrame:
        order = pl.col("detector").cast(pl.Enum(detectors))
        pairs = pairs.sort("row", order, -pl.col("score"), "other_row")
        names = {"train": self.train.names.gather(pairs["other_row"]), "test": self.test.names.gather(pairs["row"])}
        numbers = pairs.select("detector", "score", train_row="other_row", test_row="row")
        return pl.DataFrame(names).hstack(numbers)


def _close(ours: NDArray[np.float32], theirs: NDArray[np.float32], least: float) -> pl.DataFrame:
    from controlarm.embeddings.neighbours import close_pairs

    pairs, cosines = close_pairs(ours, theirs, least)
    if min(len(ours), len(theirs)) >= LEAST_ROWS_TO_TELL and len(pairs) > MOST_ALIKE * len(ours) * len(theirs):
        raise UserError(
            f"{len(pairs) / len(ours) / len(theirs):.0%} of all pairs have a cosine of {least} or more, so that does "
            "not tell copies from other items; raise --cosine, or centre the embeddings"
        )
    return pairs_of(pairs[:, 0], pairs[:, 1], cosines.round(6))
