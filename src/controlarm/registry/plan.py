"""What a study hands to the registry, and how two plans differ."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

MOST_CHANGES_NAMED = 4


@dataclass(frozen=True)
class Plan:
    """`fields` is all that the lock freezes, as nested JSON objects; `outcomes` are ids of the results it will give.

    A plan with a `margin` needs it accepted. One with a `budget` (`seeds`, `masks`) needs its precision assessed.
    `departures` are sentences on where it differs from the study's protocol.
    """

    study: str
    fields: dict[str, Any]
    outcomes: frozenset[str]
    margin: float | None = None
    budget: dict[str, int] | None = None
    departures: Sequence[str] = ()


@dataclass(frozen=True)
class Seen:
    """Results that somebody could have looked at: a sentence that says which, and their ids.

    They are `doubtful` where this site cannot tell whether they are on a plan's data. `date` is when they were
    made, where that is known.
    """

    description: str
    outcomes: frozenset[str]
    doubtful: bool = False
    date: str = ""


def flatten(fields: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in fields.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {f"{prefix}{key}": value}
    return flat


def differences(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, str]:
    """A sentence for each dotted key whose value differs."""
    before, after = (flatten(json.loads(json.dumps(fields))) for fields in (old, new))
    return {
        key: f"{key}: {shorten(before.get(key))} -> {shorten(after.get(key))}"
        for key in before | after
        if before.get(key) != after.get(key)
    }


def name_changes(changes: Mapping[str, str]) -> str:
    more = len(changes) - MOST_CHANGES_NAMED
    return "; ".join([*changes.values()][:MOST_CHANGES_NAMED]) + (f"; and {more} more" if more > 0 else "")


def shorten(value: object) -> str:
    text = "none" if value is None else str(value)
    return text[:12] if len(text) in (32, 64) and text.isalnum() else text
