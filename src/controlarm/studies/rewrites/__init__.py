"""The rewrites study: how much of a human original can be recovered from a language model's rewrite."""
