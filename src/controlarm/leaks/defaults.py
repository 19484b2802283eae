"""The scores at which an audit's detectors match, unless the user says otherwise. docs/results.md has the evidence."""

ALIGNED, COSINE = 0.94, 0.97
NEAR_MISS_ALIGNED = 0.09  # pairs that fall short by no more than this are shown, and not counted
