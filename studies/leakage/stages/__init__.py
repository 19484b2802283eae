"""One thin command for each stage of the leakage study."""
