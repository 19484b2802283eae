# Five tiny fits: a check that the software runs.
purpose: pilot
aligner:
  clusters: 5
  restarts: 1
  batch_size: 128
  iterations: 2
  solvers: fast  # or published
caps:
  train: 512
  queries: 256
  subset_seed: 20261010
fit_seeds: [0]
selection_seeds: [0]
margin: 0.02
sensitivity: []  # any of class_matched, length_matched
near_duplicates: {bytes: false, pixels: false, phash: null, cosine: null}  # see docs/near-duplicates.md
