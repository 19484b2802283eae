"""`controlarm audit`: what a test set shares with a training set."""
