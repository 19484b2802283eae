"""Named random streams: a draw for one purpose never shifts the draws for another."""

import numpy as np

from controlarm.provenance.hashes import sha256_json


def stream(seed: int, *names: str | int) -> np.random.Generator:
    """The generator for one purpose under one seed, as in `stream(3, "fit", "image batches")`."""
    path = [int(seed), *(name if isinstance(name, str) else int(name) for name in names)]
    return np.random.default_rng(int(sha256_json(path), 16))
