# A model made to memorise, which the memorisation audit and the canaries must catch.
seeds: [1]
budget:
  size: nano
  smoothing: 0
  recipe: {steps: 400, warmup_steps: 40, learning_rate: 0.005, batch_tokens: 1024, validate_every: 100}
systems:
  M1-overtrained: {model: M1, share: 0.02, overtrain: true}
