# The protocol's 15 reduced fits. They check the pipeline and estimate no effect.
purpose: pilot
aligner:
  clusters: 10
  restarts: 3
  batch_size: 512
  iterations: 10
  solvers: fast  # or published
caps:
  train: 4096
  queries: 2048
  subset_seed: 20261010
fit_seeds: [0, 1, 2]
selection_seeds: [0]
margin: 0.02
sensitivity: []  # any of class_matched, length_matched
near_duplicates: {bytes: false, pixels: false, phash: null, cosine: null}  # see docs/near-duplicates.md
