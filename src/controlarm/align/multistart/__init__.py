"""An aligner that searches among many starts, and says how far to trust what it found."""
