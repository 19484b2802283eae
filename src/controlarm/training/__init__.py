"""The one training loop, and the tokeniser and Transformer blocks of the models that it trains."""
