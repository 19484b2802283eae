# For a laptop's processor and a few thousand pairs.
size: nano
vocabulary: 2000
most_tokens: 512  # a pair with a longer text is left out of training
smoothing: 0.1
recipe: {steps: 800, warmup_steps: 80, learning_rate: 0.005, batch_tokens: 2048, validate_every: 100, patience: 4}
