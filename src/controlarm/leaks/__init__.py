"""Detectors of leaked items, and the review of their matches."""
