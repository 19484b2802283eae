# The paper's aligner settings. The fits start only after `controlarm lock`.
purpose: confirmatory
aligner:
  clusters: 30
  restarts: 30
  batch_size: 10000
  iterations: 100
caps:
  train: null
  queries: null
  subset_seed: 20261010
fit_seeds: [500, 501, 502, 503, 504, 505, 506, 507, 508, 509]
aligned_below: 0.25  # halfway from chance to perfect
components: [1, 10]
shifts: [frequencies, missing_images, missing_texts]  # each adds two fits to every fit of two new families
