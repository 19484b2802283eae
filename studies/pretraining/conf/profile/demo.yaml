# Twelve tiny encoders and 36 reduced fits: a check that the study runs.
purpose: pilot
split: {seed: 0, validation_sources: 100, held_out_sources: 500, most_words: null}
tokens: {vocabulary: 512, longest: 32}
encoder: {width: 32, heads: 2, layers: 1, feed_forward: 64, dropout: 0.0}
training: {steps: 150, warmup_steps: 15, learning_rate: 0.01, batch_tokens: 1024, validate_every: 30, patience: 5}
masked_share: 0.3
pretraining_seeds: [21, 22, 23]
aligner: {clusters: 10, restarts: 3, batch_size: 512, iterations: 10}
caps: {train: 1024, queries: 1024, subset_seed: 20261010}
fit_seeds: [0, 1, 2]
