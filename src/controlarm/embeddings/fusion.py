"""The same network with less work around its matrix products."""

from functools import partial
from typing import Any

import torch
from torch import nn
from torch.nn.utils import fuse_conv_bn_eval
from transformers.activations import NewGELUActivation
from transformers.pytorch_utils import Conv1D

from controlarm.arrays.torch_private import onednn_has_bfloat16, onednn_linear, onednn_packed


def speed_up(network: Any, device: torch.device, dtype: torch.dtype) -> Any:
    for module in list(network.modules()):
        convolution, norm = getattr(module, "convolution", None), getattr(module, "normalization", None)
        if isinstance(convolution, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
            module.convolution, module.normalization = fuse_conv_bn_eval(convolution, norm), nn.Identity()
        for name, child in list(module.named_children()):
            if isinstance(child, NewGELUActivation):  # one kernel for eight, and one rounding
                setattr(module, name, nn.GELU(approximate="tanh"))
    network.to(device, dtype)
    for module in network.modules():
        linear = isinstance(module, nn.Linear | Conv1D)
        if isinstance(module, nn.Conv2d):
            module.weight.data = module.weight.data.contiguous(memory_format=torch.channels_last)
        elif linear and device.type == "cpu" and _packs(dtype):
            weight = module.weight.T if isinstance(module, Conv1D) else module.weight
            module.forward = partial(onednn_linear, weight=onednn_packed(weight), bias=module.bias)
    return network


def _packs(dtype: torch.dtype) -> bool:
    x86 = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability().startswith("AVX")
    return x86 and (dtype == torch.float32 or onednn_has_bfloat16())
