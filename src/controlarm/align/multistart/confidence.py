"""How far to trust a map, without any pairs."""

from collections.abc import Sequence

import torch

from controlarm.align.multistart.views import Found, Sides

ROWS = 1000


def agreements(sides: Sides, winner: Found, searches: Sequence[Found]) -> torch.Tensor:
    """How highly each search's best map ranks the partners that the winner picks: 1 for first, and 0 as by chance.

    It is 1 less twice the FOSCTTM that the search would have if those partners were the true ones.
    """
    x_ids, y_ids = (side.draw(ROWS) for side in sides)
    scores = torch.stack(
        [sides.x.seen(view, x_ids) @ maps[0] @ sides.y.seen(view, y_ids).T for maps, view in (winner, *searches)]
    )
    of_partners = scores[1:].gather(2, scores[0].argmax(1).expand(len(searches), -1)[..., None])
    return (of_partners - scores[1:]).sign_().sum(2).mean(1) / (len(y_ids) - 1)
