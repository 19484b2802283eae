"""The further studies, each a DVC pipeline of its own."""
