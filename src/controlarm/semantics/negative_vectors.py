"""Hard negatives as vectors of one text encoder."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from controlarm.arrays.rows import Floats, Indices
from controlarm.embeddings.chunks import site_store
from controlarm.embeddings.embed import embed_texts
from controlarm.embeddings.encoders import Encoder
from controlarm.embeddings.reduction import reduce_items
from controlarm.errors import UserError
from controlarm.jobs.execution import Execution
from controlarm.provenance.atomic import write_bytes
from controlarm.provenance.formats import npz_bytes, read_npz
from controlarm.provenance.streams import stream
from controlarm.semantics.negative_rules import RULES
from controlarm.semantics.negatives import MOST_RULE_MADE, HardNegative
from controlarm.sources.layout import CACHES
from controlarm.sources.roles import Role
from controlarm.sources.settings import Source

PUBLISHED_ENCODERS = {"x": "dinov2", "y": "mpnet"}
ITEMS_CHECKED = 16
MOST_DRIFT = 0.25  # of the distance between items; bfloat16 against float32 is far less


@dataclass(frozen=True, eq=False)
class Negatives:
    """For each pair: its validation row, a label with its kind and origin, and the unit rows of its two texts."""

    rows: Indices
    labels: NDArray[np.str_]
    captions: Floats
    negatives: Floats


def embed_negatives(pairs: Sequence[HardNegative], encoder: Encoder) -> Negatives:
    texts = [pair.caption for pair in pairs] + [pair.negative for pair in pairs]
    captions, negatives = np.split(_unit_rows(texts, encoder) if pairs else np.empty((0, 0), np.float32), 2)
    labels = np.array([f"{pair.kind} ({pair.origin})" for pair in pairs], np.str_)
    return Negatives(np.array([pair.row for pair in pairs], np.int64), labels, captions, negatives)


def cached_encoder(source: Source, role: Role) -> str | None:
    """The encoder behind the source's own embeddings, where that is known."""
    file = source.embeddings.get(role)
    return source.encoder_of(role) or (PUBLISHED_ENCODERS[role[-1]] if file and file.path == CACHES[role] else None)


def require_same_encoder(encoder: Encoder, captions: Sequence[Sequence[str]], gallery: Floats) -> None:
    """Vectors of another encoder would score at chance, and look like a finding."""
    cached = gallery[:ITEMS_CHECKED]
    first = captions[: len(cached)]
    rows = _unit_rows([text for texts in first for text in texts], encoder)
    sums = np.add.reduceat(rows, np.cumsum([0, *map(len, first)])[:-1])
    again = sums / np.linalg.norm(sums, axis=1, keepdims=True)
    spread = np.linalg.norm(cached - cached.mean(axis=0))
    if again.shape != cached.shape or np.linalg.norm(again - cached) > MOST_DRIFT * spread:
        raise UserError(
            f"{encoder.name} does not give the validation texts the embeddings that they have here, so it cannot embed "
            "their hard negatives; name the encoder that made them"
        )


def simulate_negatives(gallery: Floats, category: Indices, rows: NDArray[np.int32]) -> Negatives:
    """For a generated world, whose texts are only vectors. Each kind owns some of the principal directions.

    Along those, a negative has the values of another scene of the same category.
    """
    random = stream(0, "simulated negatives")
    donor = np.arange(len(gallery))
    for number in np.unique(category):
        members = random.permutation(np.flatnonzero(category == number))
        donor[members] = np.roll(members, 1)
    chosen = np.sort(random.permutation(rows[donor[rows] != rows])[:MOST_RULE_MADE]).astype(np.int64)
    directions = np.linalg.eigh(np.cov(gallery.T))[1].T[::-1]
    change = gallery[donor[chosen]] - gallery[chosen]
    parts = (directions[kind :: len(RULES)] for kind in range(len(RULES)))
    negatives = np.concatenate([gallery[chosen] + change @ part.T @ part for part in parts]).astype(np.float32)
    labels, every = np.repeat([f"{kind} (simulated)" for kind in RULES], len(chosen)), np.tile(chosen, len(RULES))
    return Negatives(every, labels, gallery[every], negatives / np.linalg.norm(negatives, axis=1, keepdims=True))


def write_negatives(negatives: Negatives, path: Path) -> None:
    write_bytes(path, npz_bytes(asdict(negatives)))


def read_negatives(path: Path) -> Negatives:
    return Negatives(**read_npz(path))


def _unit_rows(texts: list[str], encoder: Encoder) -> Floats:
    rows = embed_texts(encoder, texts, site_store(), Execution.from_environment().device).rows
    return reduce_items(torch.from_numpy(rows), f"the hard negatives of {encoder.name}").numpy()
