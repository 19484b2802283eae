"""The one-batch overfit gate: a model that cannot learn one batch by heart has a fault."""

from collections.abc import Callable
from dataclasses import dataclass

from torch import nn

from controlarm.errors import UserError
from controlarm.training.batches import Batch
from controlarm.training.steps import (
    batch_loss,
    build_model,
    make_optimiser,
    repeatable,
    take_step,
    training_device,
    within_memory,
)

MOST_STEPS = 300
WARMUP_STEPS = 10
MARGIN = 0.05


@dataclass(frozen=True)
class Gate:
    """The unsmoothed loss a token before the first step and after the last, and the `bar` that it got under."""

    first_loss: float
    last_loss: float
    bar: float
    steps: int


def overfit_gate(
    name: str,
    build: Callable[[], nn.Module],
    batch: Batch,
    device: str = "cpu",
    learning_rate: float = 3e-3,
    floor: float = 0.0,
) -> Gate:
    """Train a fresh model on `batch` without dropout or decay, and refuse it unless its loss gets near `floor`.

    `floor` is the loss a token that a perfect model would keep, through label smoothing or ambiguous targets.
    """
    place, bar, losses = training_device(device), floor + MARGIN, []
    with repeatable(place), within_memory(place, "choose a smaller model"):
        model = build_model(build, 0, place).eval()
        optimiser = make_optimiser(model, weight_decay=0.0)
        for step in range(MOST_STEPS + 1):
            loss = batch_loss(model, batch, place)
            losses.append(float(loss.cross_entropy) / loss.targets)
            if losses[-1] < bar:
                return Gate(losses[0], losses[-1], bar, step)
            take_step(model, optimiser, loss, learning_rate * min(1, (step + 1) / WARMUP_STEPS))
    raise UserError(
        f"{name} failed the one-batch overfit gate: in {MOST_STEPS} steps its loss went from {losses[0]:.3f} to "
        f"{losses[-1]:.3f}, not below {bar:.3f}; make the model wider, or look for a fault in it"
    )
