"""One optimiser step, and the conditions under which it is repeatable."""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, TypeVar

import torch
from torch import nn

from controlarm.arrays.rows import choose_device
from controlarm.errors import UserError
from controlarm.provenance.streams import stream
from controlarm.training.batches import Batch
from controlarm.training.loss import Loss

Model = TypeVar("Model", bound=nn.Module)

BETAS = (0.9, 0.98)
GRADIENT_NORM = 1.0


def training_device(name: str) -> torch.device:
    """A device that `choose_device` knows, or Apple's `mps`."""
    if name != "mps":
        return choose_device(name)
    if not torch.backends.mps.is_available():
        raise UserError("PyTorch finds no device 'mps' on this machine; use cpu or auto")
    return torch.device(name)


def precision(device: torch.device) -> AbstractContextManager[Any]:
    """bfloat16 on CUDA, and float32 everywhere else."""
    return torch.autocast("cuda", torch.bfloat16) if device.type == "cuda" else nullcontext()


@contextmanager
def repeatable(device: torch.device) -> Iterator[None]:
    """Deterministic algorithms only; the caller's generators and settings are put back afterwards."""
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    memory: Any = torch.utils.deterministic
    mode, fills = torch.get_deterministic_debug_mode(), memory.fill_uninitialized_memory
    torch.set_deterministic_debug_mode("warn" if device.type == "mps" else "error")  # MPS lacks some of them
    memory.fill_uninitialized_memory = False
    try:
        with torch.random.fork_rng([device] if device.type == "cuda" else []):
            yield
    finally:
        torch.set_deterministic_debug_mode(mode)
        memory.fill_uninitialized_memory = fills


@contextmanager
def within_memory(device: torch.device, remedy: str) -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        if isinstance(error, torch.OutOfMemoryError) or "can't allocate memory" in str(error):
            raise UserError(f"{device} has too little free memory; {remedy}") from error
        raise


def reseed(device: torch.device, seed: int, *names: str | int) -> None:
    """Set torch's generators from a named stream, so that a checkpoint need not hold their state."""
    value = int(stream(seed, *names).integers(2**63))
    torch.default_generator.manual_seed(value)
    if device.type == "cuda":
        with torch.cuda.device(device):
            torch.cuda.manual_seed(value)
    elif device.type == "mps":
        torch.mps.manual_seed(value)


def build_model(build: Callable[[], Model], seed: int, device: torch.device) -> Model:
    reseed(device, seed, "initial weights")
    return build().to(device)


def make_optimiser(model: nn.Module, weight_decay: float) -> torch.optim.AdamW:
    """Matrices and embeddings decay; biases and normalisation parameters, which are vectors, do not."""
    trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
    groups = [
        {"params": [parameter for parameter in trained if parameter.ndim >= 2], "weight_decay": weight_decay},
        {"params": [parameter for parameter in trained if parameter.ndim < 2], "weight_decay": 0.0},
    ]
    return torch.optim.AdamW(groups, betas=BETAS, fused=True)


def batch_loss(model: nn.Module, batch: Batch, device: torch.device) -> Loss:
    with precision(device):
        loss: Loss = model({name: tensor.to(device) for name, tensor in batch.items()})
    return loss


def take_step(model: nn.Module, optimiser: torch.optim.AdamW, loss: Loss, learning_rate: float) -> None:
    loss.objective.backward()
    nn.utils.clip_grad_norm_(model.parameters(), GRADIENT_NORM, foreach=not loss.objective.is_mps)
    for group in optimiser.param_groups:
        group["lr"] = learning_rate
    optimiser.step()
    optimiser.zero_grad()
