# E10: scaling in size. Add large where it is feasible.
reference: M3-tiny
systems:
  M3-tiny: {model: M3, size: tiny}
  M3-small: {model: M3, size: small}
  M3-base: {model: M3, size: base}
