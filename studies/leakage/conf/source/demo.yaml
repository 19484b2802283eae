# Synthetic texts with noisy labels. The training set repeats this share of the test texts.
world: {leaked: 0.3}
