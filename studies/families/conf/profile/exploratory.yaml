# Runs without a lock. The families that it runs on a source can never be locked as new on that source.
purpose: exploratory
aligner:
  clusters: 30
  restarts: 30
  batch_size: 10000
  iterations: 100
caps:
  train: null
  queries: null
  subset_seed: 20261010
fit_seeds: [200, 201, 202, 203, 204]
aligned_below: 0.25  # halfway from chance to perfect
components: [1, 10]
shifts: [frequencies, missing_images, missing_texts]  # each adds two fits to every fit of two new families
