"""Detectors of copied texts."""
