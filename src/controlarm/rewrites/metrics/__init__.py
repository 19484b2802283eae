"""Scores of an output against its original, and features of style."""
