# A synthetic world in which the overlap is small and tells the aligner nothing that other rows do not.
world:
  images: 800
  texts: 800
  validation: 400
  validation_overlap: 0.1
  training_overlap: 0.1
  image_width: 32
  text_width: 24
  detail: 0.3
  noise: 0.1
