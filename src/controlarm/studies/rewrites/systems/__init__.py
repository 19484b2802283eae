"""The systems that reconstruct an original, and their outputs."""
