"""Pre-norm Transformer stacks (Vaswani et al. 2017; Xiong et al. 2020). States are [text, position, width].

A `present` mask is [text, position], true at tokens and false at padding; each text needs one token or more.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from controlarm.training.layers import Dropout, Linear
from controlarm.training.shape import Shape


@dataclass
class Cache:
    """What a decoder keeps between calls. Each layer's keys and values are [2, text, head, position, head width]."""

    memory: list[Tensor]
    memory_present: Tensor
    own: list[Tensor]
    length: int = 0

    def keep(self, rows: Tensor) -> None:
        """Go on with these texts, in this order: to drop finished ones, or to follow beams."""
        self.memory = [layer.index_select(1, rows) for layer in self.memory]
        self.memory_present = self.memory_present[rows]
        for index, layer in enumerate(self.own):
            self.own[index] = layer.new_empty(2, len(rows), *layer.shape[2:])
            self.own[index][:, :, :, : self.length] = layer[:, rows, :, : self.length]


class Encoder(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.dropout = Dropout(shape.dropout)
        self.layers = nn.ModuleList(_Layer(shape, reads_memory=False) for _ in range(shape.layers))
        self.norm = nn.LayerNorm(shape.width)

    def forward(self, x: Tensor, present: Tensor, causal: bool = False) -> Tensor:
        """If `causal`, a position sees none after it, and padding must come last."""
        x, mask = self.dropout(x), None if causal else present[:, None, None]
        for layer in self.layers:
            x = layer(x, mask, causal)
        states: Tensor = self.norm(x)
        return states


class Decoder(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.heads = shape.heads
        self.dropout = Dropout(shape.dropout)
        self.layers = nn.ModuleList(_Layer(shape, reads_memory=True) for _ in range(shape.layers))
        self.memory_maps = nn.ModuleList(Linear(shape.width, 2 * shape.width) for _ in range(shape.layers))
        self.norm = nn.LayerNorm(shape.width)

    def start(self, memory: Tensor, present: Tensor, capacity: int = 0) -> Cache:
        """Read the encoder's states. To decode in several calls, give the most positions as `capacity`."""
        read = [_split_heads(project(memory), 2, self.heads) for project in self.memory_maps]
        if not capacity:
            return Cache(read, present[:, None, None], [])
        own = [layer.new_empty(*layer.shape[:3], capacity, layer.shape[4]) for layer in read]
        return Cache([layer.contiguous() for layer in read], present[:, None, None], own)

    def forward(self, x: Tensor, cache: Cache) -> Tensor:
        """The states of the positions from `cache.length` on. Padding must come last."""
        x, start, stop = self.dropout(x), cache.length, cache.length + x.shape[1]
        mask = None
        if start and x.shape[1] > 1:
            mask = torch.ones(x.shape[1], stop, dtype=torch.bool, device=x.device).tril(start)
        for index, layer in enumerate(self.layers):
            own = cache.own[index].narrow(3, 0, stop) if cache.own else None
            x = layer(x, mask, not start, own, cache.memory[index], cache.memory_present)
        if cache.own:
            cache.length = stop
        states: Tensor = self.norm(x)
        return states


class _Layer(nn.Module):
    def __init__(self, shape: Shape, reads_memory: bool) -> None:
        super().__init__()
        width, self.heads = shape.width, shape.heads
        self.dropout = Dropout(shape.dropout)
        self.self_norm, self.self_in, self.self_out = (
            nn.LayerNorm(width),
            Linear(width, 3 * width),
            Linear(width, width),
        )
        if reads_memory:
            self.cross_norm = nn.LayerNorm(width)
            self.cross_in, self.cross_out = Linear(width, width), Linear(width, width)
        self.feed_norm = nn.LayerNorm(width)
        self.feed_in, self.feed_out = Linear(width, shape.feed_forward), Linear(shape.feed_forward, width)

    def forward(
        self,
        x: Tensor,
        mask: Tensor | None,
        causal: bool,
        own: Tensor | None = None,
        memory: Tensor | None = None,
        memory_present: Tensor | None = None,
    ) -> Tensor:
        """The keys and values of `x` are written to the last positions of `own`."""
        projected = _split_heads(self.self_in(self.self_norm(x)), 3, self.heads)
        queries, keys, values = projected.unbind()
        if own is not None:
            own[:, :, :, -x.shape[1] :] = projected[1:]
            keys, values = own.unbind()
        x = x.add(self.dropout(self.self_out(_attend(queries, keys, values, mask, causal))))
        if memory is not None:
            queries = _split_heads(self.cross_in(self.cross_norm(x)), 1, self.heads).squeeze(0)
            keys, values = memory.unbind()
            x = x.add(self.dropout(self.cross_out(_attend(queries, keys, values, memory_present, False))))
        return x.add(self.dropout(self.feed_out(self.feed_in(self.feed_norm(x)).relu())))


def _split_heads(x: Tensor, parts: int, heads: int) -> Tensor:
    """[text, position, parts * width] to [part, text, head, position, head width]."""
    return x.view(*x.shape[:2], parts, heads, -1).permute(2, 0, 3, 1, 4)


def _attend(queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None, causal: bool) -> Tensor:
    mixed = nn.functional.scaled_dot_product_attention(queries, keys, values, mask, is_causal=causal)
    return mixed.transpose(1, 2).flatten(2)
