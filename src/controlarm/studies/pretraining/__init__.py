"""The pretraining study: two objectives by two corpora by several seeds, each encoder aligned to one reference."""
