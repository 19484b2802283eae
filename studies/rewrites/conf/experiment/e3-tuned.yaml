# E3, with the pretrained model also fine-tuned.
systems:
  B2: {model: B2}
  B2-tuned: {model: B2, tuned: true}
