"""Caches, item reduction and encoders."""
