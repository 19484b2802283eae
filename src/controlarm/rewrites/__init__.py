"""Texts in, numbers out: how close an output is to its original."""
