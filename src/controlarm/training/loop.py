"""The training loop."""

import functools
import itertools
import math
import time
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Generic

import torch
from torch import nn

from controlarm.errors import UserError
from controlarm.progress import progress
from controlarm.provenance.hashes import sha256_json
from controlarm.provenance.manifest import environment
from controlarm.provenance.streams import stream
from controlarm.training.batches import Examples, Opening, endless_batches, token_batches
from controlarm.training.checkpoint import State, load_checkpoint, save_checkpoint
from controlarm.training.cost import Cost, start_meter
from controlarm.training.recipe import Recipe
from controlarm.training.steps import (
    Model,
    batch_loss,
    build_model,
    make_optimiser,
    repeatable,
    reseed,
    take_step,
    training_device,
    within_memory,
)
from controlarm.training.weights import copy_weights

FORMAT_VERSION = 1
SECONDS_BETWEEN_CHECKPOINTS = 30.0

_environment = functools.cache(environment)


@dataclass(frozen=True)
class Run:
    """`configuration` is JSON, and with `code_sha256` it must settle what the model is and how batches are made."""

    name: str
    recipe: Recipe
    seed: int
    configuration: Mapping[str, Any]
    code_sha256: str


@dataclass(frozen=True)
class Trained(Generic[Model]):
    """The best model, in evaluation mode. `record` is the same on every repeat; `usage` holds what is not."""

    model: Model
    record: dict[str, Any]
    usage: dict[str, Any]

    @property
    def manifest(self) -> dict[str, Any]:
        return self.record | self.usage


def train(
    run: Run,
    build: Callable[[], Model],
    training: Examples,
    validation: Examples,
    device: str = "cpu",
    checkpoints: Path | None = None,
    opening: Opening | None = None,
) -> Trained[Model]:
    """Train `build()`, a module that takes a batch and returns a `Loss`.

    The same call after a kill goes on from its file in the folder `checkpoints`, and ends with the same bytes.
    That file stays, so a finished run is not repeated: delete the folder once the results are stored.
    """
    place = training_device(device)
    inputs = asdict(run) | {"data_sha256": {"training": training.sha256, "validation": validation.sha256}}
    if opening:
        inputs["opening_steps"] = opening.steps
    platform = {
        "device": torch.cuda.get_device_name(place) if place.type == "cuda" else place.type,
        "precision": "bfloat16" if place.type == "cuda" else "float32",
        "threads": torch.get_num_threads(),
    }
    key = sha256_json([inputs, platform, torch.__version__, torch.backends.cpu.get_cpu_capability()])
    with repeatable(place), within_memory(place, "lower batch_tokens, or choose a smaller model"):
        model = build_model(build, run.seed, place)
        path = checkpoints and checkpoints / f"{key}.pt"
        state, cost = _optimise(run, model, opening or Opening(0, training), training, validation, place, path)
    model.load_state_dict(state.best_weights)
    parameters = sum(parameter.numel() for parameter in model.parameters())
    record = {
        "format_version": FORMAT_VERSION,
        **inputs,
        "parameters": parameters,
        "tokens": state.tokens,
        "flops_6nd": 6 * parameters * state.tokens,
        "steps": state.step,
        "stopped_early": state.step < run.recipe.steps,
        "best_step": state.best["step"],
        "best_validation_loss": state.best["validation_loss"],
        "history": state.history,
    }
    energy = "not measured" if cost.joules is None else round(cost.joules, 1)
    usage = {**platform, "seconds": round(cost.seconds, 3), "energy_joules": energy, "environment": _environment()}
    return Trained(model.eval(), record, usage)


@torch.no_grad()
def validation_loss(model: nn.Module, examples: Examples, batch_tokens: int, device: torch.device) -> float:
    """The unsmoothed cross-entropy a target token. Whatever `collate` draws is the same for every model and call."""
    model.eval()
    rng = stream(0, "validation")
    losses = [
        batch_loss(model, examples.collate(rows, rng), device) for rows in token_batches(examples, batch_tokens, rng)
    ]
    return sum(float(loss.cross_entropy) for loss in losses) / sum(loss.targets for loss in losses)


def _optimise(
    run: Run,
    model: nn.Module,
    opening: Opening,
    training: Examples,
    validation: Examples,
    device: torch.device,
    path: Path | None,
) -> tuple[State, Cost]:
    recipe, state, earlier = run.recipe, State(), Cost()
    token_batches(validation, recipe.batch_tokens, stream(0))  # unusable data are refused before the first step
    optimiser = make_optimiser(model, recipe.weight_decay)
    if path and (saved := load_checkpoint(path)):
        state, earlier = State(**saved["state"]), Cost(**saved["cost"])
        if _finished(state, recipe):
            return state, earlier
        model.load_state_dict(saved["model"])
        optimiser.load_state_dict(saved["optimiser"])
    first, later = (endless_batches(part, recipe.batch_tokens, run.seed) for part in (opening.examples, training))
    batches = itertools.islice(itertools.chain(itertools.islice(first, opening.steps), later), state.step, None)
    meter, saved_at = start_meter(device, earlier), time.monotonic()
    model.train()
    with progress(run.name, recipe.steps - state.step) as advance:
        while not _finished(state, recipe):
            rows, examples = next(batches), opening.examples if state.step < opening.steps else training
            reseed(device, run.seed, "dropout", state.step)
            loss = batch_loss(model, examples.collate(rows, stream(run.seed, "collate", state.step)), device)
            take_step(model, optimiser, loss, recipe.learning_rate_at(state.step))
            state.step += 1
            state.tokens += int(examples.lengths[rows].sum())
            state.cross_entropy += _finite(float(loss.cross_entropy), run, state)
            state.targets += loss.targets
            due = state.step >= opening.steps and state.step % recipe.validate_every == 0
            if due or state.step == recipe.steps:
                _validate(run, model, validation, device, state)
            if path and time.monotonic() - saved_at >= SECONDS_BETWEEN_CHECKPOINTS:
                going_on = {"model": model.state_dict(), "optimiser": optimiser.state_dict()}
                save_checkpoint(path, {"state": vars(state), "cost": asdict(meter()), **going_on})
                saved_at = time.monotonic()
            advance(1)
    cost = meter()
    if path:
        save_checkpoint(path, {"state": vars(state), "cost": asdict(cost)})
    return state, cost


def _validate(run: Run, model: nn.Module, validation: Examples, device: torch.device, state: State) -> None:
    loss = _finite(validation_loss(model, validation, run.recipe.batch_tokens, device), run, state)
    model.train()
    entry = {"step": state.step, "tokens": state.tokens, "training_loss": state.cross_entropy / state.targets}
    state.history.append(entry | {"validation_loss": loss})
    state.cross_entropy, state.targets = 0.0, 0
    if state.best["step"] == state.step:
        state.best_weights = copy_weights(model)


def _finished(state: State, recipe: Recipe) -> bool:
    waited = state.step - state.best["step"] if state.history else 0
    return state.step == recipe.steps or waited >= recipe.patience * recipe.validate_every


def _finite(loss: float, run: Run, state: State) -> float:
    if not math.isfinite(loss):
        raise UserError(f"{run.name} diverged: its loss is {loss} at step {state.step}; lower learning_rate")
    return loss
