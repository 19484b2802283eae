# A model made to memorise, which the memorisation audit and the canaries must catch.
seeds: [1]
budget:
  smoothing: 0
  recipe: {steps: 400, batch_tokens: 1024}
systems:
  M1-overtrained: {model: M1, share: 0.02, overtrain: true}
