# The protocol's 180 fits. They start only after `controlarm lock`.
purpose: confirmatory
aligner:
  clusters: 30
  restarts: 30
  batch_size: 10000
  iterations: 100
  solvers: fast  # or published
caps:
  train: null
  queries: null
  subset_seed: 20261010
fit_seeds: [100, 101, 102, 103, 104, 105, 106, 107, 108, 109, 110, 111, 112, 113, 114, 115, 116, 117, 118, 119]
selection_seeds: [1000, 1001, 1002]
margin: 0.02
sensitivity: []  # any of class_matched, length_matched
near_duplicates: {bytes: false, pixels: false, phash: null, cosine: null}  # see docs/near-duplicates.md
