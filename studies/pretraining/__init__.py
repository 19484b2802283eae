"""The pretraining study."""
