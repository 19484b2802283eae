# E3: a pretrained model, prompted.
systems:
  B2: {model: B2}
