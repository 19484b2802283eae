# A small synthetic world in the published layout. It needs no network.
world:
  seed: 0
  images: 5000
  texts: 4600
  validation: 3000
  validation_overlap: 0.17  # share of the texts that describe a validation image
  training_overlap: 0.32    # share that describe a training image
