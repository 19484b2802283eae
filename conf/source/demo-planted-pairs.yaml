# A synthetic world in which alignment leans on pairs: most texts describe a training image, and rows are few.
world:
  images: 300
  texts: 450
  validation: 400
  validation_overlap: 0.05
  training_overlap: 0.65
  image_width: 32
  text_width: 24
  scene_width: 24
  detail: 0.6
  noise: 0.1
