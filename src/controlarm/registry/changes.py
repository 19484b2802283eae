"""What a revision changed and what it found, in few words."""

from collections.abc import Iterator, Mapping
from typing import Any

from controlarm.registry.plan import differences
from controlarm.registry.revisions import Revision

HEADLINE = "metrics/headline.json"
HEADLINE_CHARACTERS = 36


def changes(before: Revision, after: Revision) -> list[str]:
    """Naming another profile or source is one change, however much the two differ."""
    old, new = dict(before.settings), dict(after.settings)
    for key in "conf", "code":  # which not every record has
        if key not in old or key not in new:
            old[key] = new[key] = {}
    found = differences(old, new)
    code = [key.removeprefix("code.") for key in found if key.startswith("code.")]
    if "methods" in code and any(key.startswith(("profile", "aligner.", "method")) for key in found):
        code.remove("methods")  # its list holds their settings too
    named = {"source": "data.", **{key: f"conf.{key}." for key in new["conf"]}}
    hidden = ("code.", *(prefix for key, prefix in named.items() if key in found))
    settings = [text for key, text in found.items() if not key.startswith(hidden)]
    if "profile" in found:
        settings = [text for key, text in found.items() if key in ("profile", *named)]
    return settings + [f"the code of {', '.join(code)}"] * bool(code)


def effects(summary: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str, str]]:
    """The name, the estimate with its interval, and the direction of each entry that has an interval."""
    for name, entry in summary.items():
        if isinstance(entry, Mapping) and not {"low", "high"} <= entry.keys():
            yield from effects(entry, f"{prefix}{name}.")
        elif isinstance(entry, Mapping):
            values = entry.get("estimate", entry.get("gain")), entry["low"], entry["high"]
            estimate, low, high = ("none" if value is None else f"{value:+.3g}" for value in values)
            interval = "(no interval)" if low == high == "none" else f"[{low}, {high}]"
            yield prefix + name, f"{estimate} {interval}", entry.get("direction") or ""


def headline(before: Revision | None, revision: Revision) -> dict[str, str]:
    """The first columns of `dvc exp show`, which would otherwise put the changed setting after every metric."""
    found = changes(before, revision) if before else []
    changed = (found[0] if found else "-") + (f" (+{len(found) - 1})" if found[1:] else "")
    short = changed if len(changed) <= HEADLINE_CHARACTERS else f"{changed[: HEADLINE_CHARACTERS - 3]}..."
    return {"changed": short} | {name: interval for name, interval, _ in effects(revision.summary)}
