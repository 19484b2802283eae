"""The facts of an English passage, found by rules, and those that another passage changes."""
