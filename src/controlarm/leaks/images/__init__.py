"""Detectors of copied images."""
