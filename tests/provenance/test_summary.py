import json
import math

import numpy as np

from controlarm.provenance.summary import summary_bytes


def test_a_summary_is_valid_json_without_the_digits_that_differ_between_processors():
    numbers = {"a": np.float64(0.1) + 0.2, "b": -0.0, "c": math.nan, "d": -math.inf, "e": 1.23456789012e-7, "f": 3}
    written = summary_bytes({"status": "ok", "arms": ["O"], "score": numbers})
    expected = {"a": 0.3, "b": 0, "c": None, "d": None, "e": 1.23456789e-7, "f": 3}
    assert json.loads(written) == {"status": "ok", "arms": ["O"], "score": expected}
    assert b"-0.0" not in written
