"""Where in its source a copying decoder has got to, which tells its pointer where to go on."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from controlarm.training.tokeniser import PAD, START

SURE_RUN = 3  # tokens in a row that fix the place
REACH = 8.0  # tokens ahead of the place, over which the pull fades
# The weight that each cue starts with: the run before a position, and its being at, just after, or before the place.
FIRST_WEIGHTS = (2.0, 6.0, 2.0, -2.0)


@dataclass
class Trail:
    """`runs[text, position]` counts the last tokens written that the source also has just before that position.

    `place[text]` is the position after the last stretch that was surely copied.
    """

    runs: Tensor
    place: Tensor

    @classmethod
    def start(cls, source: Tensor) -> "Trail":
        return cls(torch.zeros_like(source, dtype=torch.int32), torch.zeros_like(source[:, 0]))

    def keep(self, rows: Tensor) -> None:
        self.runs, self.place = self.runs[rows], self.place[rows]

    def cues(self, source: Tensor, written: Tensor) -> Tensor:
        """By [text, step, position, cue], after each of the further tokens `written`."""
        before = nn.functional.pad(source[:, :-1], (1, 0), value=START).masked_fill(source == PAD, -1)
        runs = torch.cat([self.runs[:, None], (written[:, :, None] == before[:, None]).int()], dim=1)
        span = 1
        while span < min(runs.shape[1:]):  # a run of full span joins the one before it on its diagonal
            earlier = nn.functional.pad(runs[:, :-span, :-span], (span, 0, span, 0))
            runs, span = runs + earlier * (runs == span), 2 * span
        runs = runs[:, 1:]
        longest, position = runs.max(dim=2)
        steps = torch.arange(1, written.shape[1] + 1, device=source.device)
        sure = (longest >= SURE_RUN) | (longest > position)  # or the run goes back to the start
        last_sure = (steps * sure).cummax(dim=1).values
        place = torch.cat([self.place[:, None], position], dim=1).gather(1, last_sure)
        self.runs, self.place = runs[:, -1], place[:, -1]
        ahead = torch.arange(source.shape[1], device=source.device) - place[:, :, None]
        return torch.stack([runs.log1p(), ahead == 0, (ahead > 0) / (1 + ahead.abs() / REACH), ahead < 0], dim=3)
