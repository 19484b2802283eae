"""Splits that share no document, near-duplicate or author, and the held-out sets."""
