"""Hard negatives for a source's validation items: from SugarCrepe-format files, and by rule for the other kinds."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import polars as pl
from pydantic import AfterValidator, StringConstraints
from typing_extensions import TypedDict

from controlarm.errors import UserError
from controlarm.provenance.streams import stream
from controlarm.semantics.negative_rules import ATTRIBUTES, COUNTS, ROLES, RULES, SPATIAL
from controlarm.sources.checked_json import parse_json
from controlarm.sources.identity import rows_of
from controlarm.sources.item_keys import item_keys
from controlarm.sources.raw import raw_texts
from controlarm.sources.settings import Source
from controlarm.tables.header import shown

OBJECTS, OTHER_RELATIONS = "objects", "other relations"
KINDS = (*RULES, OTHER_RELATIONS, OBJECTS)
KIND_OF_FILE = {
    "add_att": ATTRIBUTES,
    "replace_att": ATTRIBUTES,
    "swap_att": ATTRIBUTES,
    "replace_rel": OTHER_RELATIONS,
    "swap_obj": ROLES,
    "add_obj": OBJECTS,
    "replace_obj": OBJECTS,
    "counts": COUNTS,
    "attributes": ATTRIBUTES,
    "spatial": SPATIAL,
    "roles": ROLES,
}
PLACE_WORDS = {
    "above", "across", "against", "along", "around", "atop", "away", "behind", "below", "beneath", "beside", "between",
    "bottom", "down", "far", "front", "in", "inside", "into", "left", "near", "next", "off", "on", "onto", "out",
    "outside", "over", "right", "through", "top", "toward", "towards", "under", "underneath", "up",
}  # fmt: skip
MOST_RULE_MADE = 1000


def _tidy(text: str) -> str:
    """A tokeniser would else tell a caption from its negative by their spaces and accents."""
    return " ".join(unicodedata.normalize("NFC", text).split())


Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1), AfterValidator(_tidy)]


class Entry(TypedDict):
    filename: Text
    caption: Text
    negative_caption: Text


@dataclass(frozen=True)
class HardNegative:
    """A true `caption` of the validation item in `row`, and a false one. `origin` is "files" or "rule-made"."""

    row: int
    kind: str
    origin: str
    caption: str
    negative: str


def hard_negatives(
    source: Source, identity: pl.DataFrame, files: Sequence[Path], rows: Iterable[int]
) -> list[HardNegative]:
    """Those of the validation items in `rows`. The files may also cover other images."""
    allowed = set(map(int, rows))
    keys = item_keys(source, rows_of(identity, "validation")["item_id"], "validation")
    row_of_key = {key: row for row, key in enumerate(keys) if key}
    listed = []
    for path in files:
        entries = read_sugarcrepe(path)
        names = item_keys(source, pl.Series([entry["filename"] for entry in entries], dtype=pl.String), path)
        listed += [
            HardNegative(row_of_key[name], _kind(path, entry), "files", entry["caption"], entry["negative_caption"])
            for name, entry in zip(names, entries, strict=True)
            if name in row_of_key
        ]
    if files and not listed:
        raise UserError(
            f"the hard negatives in {files[0].parent} name no validation item (whose ids are like "
            f"{shown(row_of_key)}); use files whose `filename` fields name these items"
        )
    found = [pair for pair in listed if pair.row in allowed]
    if uncovered := [kind for kind in RULES if all(pair.kind != kind for pair in found)]:
        captions = raw_texts(source, "validation_y")
        order = [row for row in stream(0, "hard negatives").permutation(len(captions)).tolist() if row in allowed]
        for kind in uncovered:
            found += list(_by_rule(kind, captions, order))[:MOST_RULE_MADE]
    return sorted(found, key=lambda pair: (KINDS.index(pair.kind), pair.row))


def read_sugarcrepe(path: Path) -> list[Entry]:
    if path.stem.lower() not in KIND_OF_FILE:
        raise UserError(f"the name of {path} does not say its kind; call it one of {', '.join(KIND_OF_FILE)}")
    entries = parse_json(path.read_bytes(), dict[str, Entry], path, "save it as UTF-8 JSON in SugarCrepe's format")
    return list(entries.values())


def _kind(path: Path, entry: Entry) -> str:
    """SugarCrepe's relations are places and actions together; the words that changed tell them apart."""
    kind = KIND_OF_FILE[path.stem.lower()]
    true, false = (set(re.findall(r"\w+", text.lower())) for text in (entry["caption"], entry["negative_caption"]))
    return SPATIAL if kind == OTHER_RELATIONS and (true ^ false) & PLACE_WORDS else kind


def _by_rule(kind: str, captions: list[list[str]], rows: list[int]) -> Iterator[HardNegative]:
    """For each item, from its first caption that the rule can change."""
    for row in rows:
        for caption in captions[row]:
            if (negative := RULES[kind](caption)) and negative not in captions[row]:
                yield HardNegative(row, kind, "rule-made", caption, negative)
                break
