# Small fits for the generated world.
purpose: exploratory
aligner:
  clusters: 10
  restarts: 5
  batch_size: 1000
  iterations: 10
caps:
  train: 1000
  queries: 1000
  subset_seed: 20261010
fit_seeds: [0, 1, 2]
aligned_below: 0.25  # halfway from chance to perfect
components: [1, 4]
shifts: [frequencies, missing_images, missing_texts]  # each adds two fits to every fit of two new families
