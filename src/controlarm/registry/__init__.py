"""Revisions, and the registered plan with its lock and amendments."""
