# For a GPU and 100,000 pairs or more.
size: tiny
vocabulary: 16000
most_tokens: 512  # a pair with a longer text is left out of training
smoothing: 0.1
recipe: {steps: 30000, warmup_steps: 2000, learning_rate: 0.0005, batch_tokens: 16384, validate_every: 500, patience: 8}
