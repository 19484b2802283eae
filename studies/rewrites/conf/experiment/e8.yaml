# E8: trained without the held-out variant, and tested on it.
reference: M3
systems:
  M3: {model: M3}
  M3-unseen: {model: M3, without_variant: true}
