"""One thin command for each stage of the pretraining study."""
