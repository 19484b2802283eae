"""Greedy decoding in batches of like length, with cached keys and values."""

from collections.abc import Callable, Sequence

import torch

from controlarm.progress import progress
from controlarm.studies.rewrites.models.network import Network
from controlarm.training.batches import pad
from controlarm.training.steps import precision, repeatable, within_memory
from controlarm.training.tokeniser import END, MASK, PAD, START

# Source tokens in a batch, times the model's width and layers: about 0.2 GB of cache on a CPU, and 2 GB on a GPU.
CACHE_A_BATCH = {"cpu": 8_000_000, "mps": 8_000_000, "cuda": 160_000_000}
MOST_TEXTS = 4096  # however short: each step holds several arrays of texts by vocabulary
FINISHED_SHARE = 0.25

Tokens = list[int]
# An output's tokens, and the mean of their log-probabilities, with that of its end.
Decoded = tuple[Tokens, float]


def longest_output(source: Tokens) -> int:
    return 2 * len(source) + 16


def in_batches(
    decode: Callable[[list[Tokens]], list[Decoded]], sources: Sequence[Tokens], size: int, device: torch.device
) -> list[Decoded]:
    """`size` is the model's width times its layers."""
    order, found = sorted(range(len(sources)), key=lambda row: -len(sources[row])), dict[int, Decoded]()
    with repeatable(device), torch.inference_mode(), precision(device), progress("decoding", len(order)) as advance:
        while len(found) < len(order):
            count = min(CACHE_A_BATCH[device.type] // size // len(sources[order[len(found)]]) or 1, MOST_TEXTS)
            rows = order[len(found) : len(found) + count]
            with within_memory(device, "free some, or set CONTROLARM_DEVICE"):
                found.update(zip(rows, decode([sources[row] for row in rows]), strict=True))
            advance(len(rows))
    return [found[row] for row in range(len(sources))]


def decode_greedily(network: Network, sources: Sequence[Tokens]) -> list[Decoded]:
    device, shape = network.embedding.weight.device, network.architecture.shape
    return in_batches(lambda batch: _decode(network, batch), sources, shape.width * shape.layers, device)


def _decode(network: Network, sources: list[Tokens]) -> list[Decoded]:
    """Finished texts leave the batch once they are a quarter of it, since dropping them copies the cache."""
    device, limits = network.embedding.weight.device, [longest_output(source) for source in sources]
    reading = network.read(pad(sources).to(device), max(limits))
    tokens = torch.full((len(sources), max(limits)), PAD, device=device)
    chances = torch.ones(tokens.shape, device=device)
    rows, room = torch.arange(len(sources), device=device), torch.tensor(limits, device=device)
    last, finished = torch.full_like(rows, START), torch.zeros_like(rows, dtype=torch.bool)
    banned = torch.tensor([PAD, START, MASK], device=device)
    for position in range(max(limits)):
        chance, last = network.next_chances(last, reading).index_fill_(1, banned, -1).max(dim=1)
        tokens[rows, position], chances[rows, position] = (
            last.masked_fill(finished, PAD),
            chance.masked_fill(finished, 1),
        )
        finished |= (last == END) | (room <= position + 1)
        if int(finished.sum()) >= FINISHED_SHARE * len(rows):
            going = (~finished).nonzero()[:, 0]
            if not len(going):
                break
            reading.keep(going)
            rows, room, last, finished = rows[going], room[going], last[going], finished[going]
    means = chances.log().sum(dim=1) / (tokens != PAD).sum(dim=1)
    return [
        ([token for token in row if token not in (PAD, END)], mean)
        for row, mean in zip(tokens.tolist(), means.tolist(), strict=True)
    ]
