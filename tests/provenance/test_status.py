import json
import sys
from pathlib import Path

import pytest

from controlarm.provenance.atomic import write_text
from controlarm.provenance.status import failure_voids_summary

SUMMARY = Path("metrics/summary.json")
OK, FAILED_FITS = {"status": "ok", "chrf": 1}, {"status": "failed", "fits_failed": 2}
VOID = {"status": "crashed", "stage": "train"}


@pytest.mark.parametrize(
    ("before", "code", "after"),
    [
        (OK, 0, OK),
        (OK, 1, VOID),
        (FAILED_FITS, 1, FAILED_FITS),
        ({"status": "crashed", "stage": "pairs"}, 1, VOID),
        (None, 1, None),
    ],
)
def test_a_failed_stage_leaves_no_summary_that_says_ok(tmp_path, monkeypatch, before, code, after):
    monkeypatch.chdir(tmp_path)
    if before:
        write_text(SUMMARY, json.dumps(before))
    with pytest.raises(SystemExit), failure_voids_summary("train"):
        sys.exit(code)
    assert (json.loads(SUMMARY.read_bytes()) if SUMMARY.exists() else None) == after
