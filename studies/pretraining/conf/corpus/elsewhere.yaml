# No corpus: the encoders were trained elsewhere, and the source holds their embeddings. See docs/pretraining.md.
elsewhere: true
