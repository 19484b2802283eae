# A synthetic world in which the only texts of half the categories describe validation images.
world:
  images: 500
  texts: 600
  validation: 400
  validation_overlap: 0.4
  training_overlap: 0.1
  image_width: 32
  text_width: 24
  exposed_categories: 5
  detail: 0.3
  noise: 0.1
