# Synthetic pairs, made by rules. It needs no network.
demo:
  seed: 0
  documents: 400
  sentences: 2  # of a passage
variants: {}
held_out:
  disciplines: [geology]
  until_year: 1997
  prompts: [H1, H2]
  models: [rules-2, rules-3]
  variant: E
