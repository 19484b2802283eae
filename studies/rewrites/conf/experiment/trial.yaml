# One model with one seed: a first look.
seeds: [1]
systems:
  M2: {model: M2}
