"""A model's weights as byte-stable safetensors."""

import safetensors.torch
import torch
from torch import nn


def copy_weights(model: nn.Module) -> dict[str, torch.Tensor]:
    layout = torch.contiguous_format
    return {name: value.to("cpu", copy=True, memory_format=layout) for name, value in model.state_dict().items()}


def weights_bytes(model: nn.Module) -> bytes:
    return safetensors.torch.save(copy_weights(model))


def load_weights(model: nn.Module, content: bytes) -> None:
    model.load_state_dict(safetensors.torch.load(content))
