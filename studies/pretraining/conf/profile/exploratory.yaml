# The confirmatory design without a registration. After it, no result on the same data can be confirmatory.
purpose: exploratory
split: {seed: 0, validation_sources: 250, held_out_sources: 1500, most_words: null}
tokens: {vocabulary: 2048, longest: 48}
encoder: {width: 96, heads: 4, layers: 2, feed_forward: 256, dropout: 0.0}
training: {steps: 1500, warmup_steps: 150, learning_rate: 0.008, batch_tokens: 1024, validate_every: 250, patience: 6}
masked_share: 0.3
pretraining_seeds: [11, 12, 13]
aligner: {clusters: 30, restarts: 30, batch_size: 10000, iterations: 100}
caps: {train: null, queries: null, subset_seed: 20261010}
fit_seeds: [510, 511, 512]
