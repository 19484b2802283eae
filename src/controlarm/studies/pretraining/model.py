"""The one architecture, its two objectives, and the embedding of an item."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from controlarm.arrays.rows import Indices
from controlarm.provenance.hashes import sha256_array
from controlarm.studies.pretraining.orders import Specification
from controlarm.training.batches import Batch, Examples
from controlarm.training.layers import TokenEmbedding
from controlarm.training.loss import Loss, token_loss
from controlarm.training.tokeniser import MASK, PAD, RESERVED
from controlarm.training.transformer import Encoder

# BERT's shares of the chosen tokens that become MASK, and a random token (Devlin et al. 2019). The rest stay.
HIDDEN, SWAPPED = 0.8, 0.1
TOKENS_AT_ONCE = 4096


class TextEncoder(nn.Module):
    def __init__(self, specification: Specification) -> None:
        super().__init__()
        self.causal = specification.objective == "causal"
        self.embedding = TokenEmbedding(specification.vocabulary, specification.shape.width)
        self.encoder = Encoder(specification.shape)

    def states(self, ids: Tensor) -> Tensor:
        states: Tensor = self.encoder(self.embedding(ids), ids != PAD, self.causal)
        return states

    def forward(self, batch: Batch) -> Loss:
        states = self.states(batch["ids"]).flatten(0, 1).index_select(0, batch["scored"])
        return token_loss(self.embedding.logits(states), batch["targets"])


def examples_of(table: NDArray[np.int32], specification: Specification) -> Examples:
    """The sentences of a table of tokens.py. Both objectives get the same batches of them."""
    lengths = (table[:, 1:] != PAD).sum(axis=1, keepdims=True)

    def collate(rows: Indices, rng: np.random.Generator) -> Batch:
        ids = table[rows, 1 : 1 + lengths[rows].max()].astype(np.int64)
        if specification.objective == "causal":
            targets = np.pad(ids[:, 1:], ((0, 0), (0, 1)), constant_values=PAD)
        else:
            ids, targets = _mask(ids, specification, rng)
        scored = np.flatnonzero(targets != PAD)
        arrays = {"ids": ids, "scored": scored, "targets": targets.ravel()[scored]}
        return {name: torch.from_numpy(array) for name, array in arrays.items()}

    return Examples(lengths, collate, sha256_array(table))


def _mask(ids: Indices, specification: Specification, rng: np.random.Generator) -> tuple[Indices, Indices]:
    draws = np.where(ids >= len(RESERVED), rng.random(ids.shape), 1)
    chosen = draws <= max(specification.masked_share, draws.min())  # at least one token
    fate, others = rng.random(ids.shape), rng.integers(len(RESERVED), specification.vocabulary, size=ids.shape)
    changed = np.select([fate < HIDDEN, fate < HIDDEN + SWAPPED], [MASK, others], ids)
    return np.where(chosen, changed, ids), np.where(chosen, ids, PAD)


@torch.no_grad()
def embed_items(model: TextEncoder, table: NDArray[np.int32], device: str) -> NDArray[np.float32]:
    """A sentence is the mean of its last states after START, at unit length; an item, the same of its sentences."""
    lengths = (table[:, 1:] != PAD).sum(axis=1, keepdims=True)
    sentences = torch.empty(len(table), model.embedding.weight.shape[1])
    model.eval().to(device)
    batches = min(len(table), 1 + lengths.sum() // TOKENS_AT_ONCE)
    for rows in np.array_split(np.argsort(lengths[:, 0], kind="stable"), batches):
        ids = torch.from_numpy(table[rows, 1 : 1 + lengths[rows].max()]).to(device, torch.int64)
        summed = (model.states(ids) * (ids != PAD)[..., None])[:, 1:].sum(dim=1)
        sentences[rows] = nn.functional.normalize(summed).cpu()
    first_of_item = np.flatnonzero(np.diff(table[:, 0], prepend=-1))
    return nn.functional.normalize(torch.from_numpy(np.add.reduceat(sentences.numpy(), first_of_item))).numpy()
