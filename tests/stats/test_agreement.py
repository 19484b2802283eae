import numpy as np
import pytest

from controlarm.stats.agreement import krippendorff_alpha

# The examples of Krippendorff (2011) and of Wikipedia; the values are those of the krippendorff package, 0.9.0.
KRIPPENDORFF = ["123321412...", "1233224125.3", ".3332342251.", "12332441251."]
WIKIPEDIA = [".....34121133.3", "1.213343.......", "..21344.21133.4"]


def table(rows):
    return [[np.nan if mark == "." else int(mark) for mark in row] for row in rows]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [(KRIPPENDORFF, [0.743421, 0.815388, 0.849107, 0.797403]), (WIKIPEDIA, [0.691358, 0.806721, 0.810845, 0.808944])],
)
def test_published_values(rows, expected):
    found = [krippendorff_alpha(table(rows), level) for level in ("nominal", "ordinal", "interval", "ratio")]
    assert found == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("rows", [["1..", ".2.", "..3"], ["44", "44"]])
def test_alpha_is_undefined_without_overlap_or_variation(rows):
    assert np.isnan(krippendorff_alpha(table(rows)))
