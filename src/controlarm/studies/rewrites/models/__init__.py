"""The trained systems: B2, and the Transformers M1 to M3."""
