# E11: scaling in data.
reference: M3
systems:
  M3-quarter: {model: M3, share: 0.25}
  M3-half: {model: M3, share: 0.5}
  M3: {model: M3}
