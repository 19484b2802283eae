# The full-size study without a registration. After it, no result on the same data can be confirmatory.
purpose: exploratory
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
fit_seeds: [200, 201, 202, 203, 204, 205, 206, 207, 208, 209, 210, 211, 212, 213, 214, 215, 216, 217, 218, 219]
selection_seeds: [1000, 1001, 1002]
margin: 0.02
sensitivity: []  # any of class_matched, length_matched
near_duplicates: {bytes: false, pixels: false, phash: null, cosine: null}  # see docs/near-duplicates.md
