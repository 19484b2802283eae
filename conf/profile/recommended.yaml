# A design that can decide: a steady aligner and eight masks, in 122 fits. They start only after `controlarm lock`.
purpose: confirmatory
methods: [multistart, paper]
aligner:  # the paper's, as in the protocol
  clusters: 30
  restarts: 30
  batch_size: 10000
  iterations: 100
  solvers: fast  # or published
caps:
  train: null
  queries: null
  subset_seed: 20261010
fit_seeds: [100, 101, 102, 103, 104]
selection_seeds: [1000, 1001, 1002, 1003, 1004, 1005, 1006, 1007]
secondary: {seeds: 3, masks: 3}  # the paper's aligner takes the first of each
margin: 0.02
sensitivity: []  # any of class_matched, length_matched
near_duplicates: {bytes: false, pixels: false, phash: null, cosine: null}  # see docs/near-duplicates.md
