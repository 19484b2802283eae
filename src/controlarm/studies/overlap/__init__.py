"""The overlap study: its schedule and one fit."""
