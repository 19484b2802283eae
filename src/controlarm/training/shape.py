"""The size of a stack of Transformer layers."""

from dataclasses import dataclass

from controlarm.errors import UserError


@dataclass(frozen=True)
class Shape:
    width: int
    heads: int
    layers: int
    feed_forward: int
    dropout: float = 0.1

    def __post_init__(self) -> None:
        if min(self.width, self.heads, self.layers, self.feed_forward) < 1:
            raise UserError("width, heads, layers and feed_forward must each be 1 or more")
        if self.width % self.heads or self.width % 2:
            raise UserError(f"width is {self.width}; set it to an even multiple of heads, which is {self.heads}")
        if not 0 <= self.dropout < 1:
            raise UserError(f"dropout is {self.dropout}; set it from 0 to below 1")
