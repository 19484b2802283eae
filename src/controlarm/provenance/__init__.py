"""Hashes, atomic writes, named random streams and run manifests."""
