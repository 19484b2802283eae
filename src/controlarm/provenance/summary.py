"""metrics/summary.json, and the rounding of every reported number."""

import math
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from controlarm.provenance.atomic import write_bytes
from controlarm.provenance.formats import json_bytes

SUMMARY = "metrics/summary.json"
# Fewer than a float holds, so that processors which round sums differently still write the same bytes.
SIGNIFICANT_DIGITS = 9


def summary_bytes(summary: Mapping[str, Any]) -> bytes:
    """A study's summary starts with `status` and `evidence`, and is short: each value is a column of `dvc exp show`."""
    return json_bytes(_in_json(summary))


def void_summary(status: str, stage: str) -> None:
    """Take back the last run's summary. DVC sees the change, and so the next run writes it again."""
    with suppress(FileNotFoundError):
        Path(SUMMARY).unlink()  # which works on a full disk too
        with suppress(OSError):
            write_bytes(Path(SUMMARY), summary_bytes({"status": status, "stage": stage}))


def rounded(value: Any) -> Any:
    """A float to the digits that are reported, with None for NaN. Any other value stays as it is."""
    if not isinstance(value, float):
        return value
    return None if math.isnan(value) else float(f"{value:z.{SIGNIFICANT_DIGITS}g}")


def _in_json(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _in_json(item) for key, item in value.items()}
    return None if value in (math.inf, -math.inf) else rounded(value)
