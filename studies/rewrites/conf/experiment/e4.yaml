# E4: the three architectures.
reference: M1
systems:
  M1: {model: M1}
  M2: {model: M2}
  M3: {model: M3}
