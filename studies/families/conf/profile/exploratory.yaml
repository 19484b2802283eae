# Runs without a lock. The families that it runs on a source can never give confirmatory results on those data.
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
fit_seeds: [600, 601, 602, 603, 604, 605, 606, 607, 608, 609]
aligned_below: 0.25  # halfway from chance to perfect
components: [1, 10]
shifts: [frequencies, missing_images, missing_texts]  # each adds two fits to every fit of two new families
