"""A stand-in for a GPU that computes on the CPU, and refuses what CUDA refuses: mixing devices, and NumPy's access.

It shows that the GPU code keeps each tensor where it belongs. It says nothing of CUDA's speed or rounding.
"""

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map

GPU = torch.device("cuda")
PLACE = {"device": GPU, "is_cuda": True, "is_cpu": False}


class OnGpu(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl


def _names_gpu(value):
    """True or False where the value names a place, and otherwise None."""
    if isinstance(value, torch.Tensor):
        return isinstance(value, OnGpu)
    return torch.device(value).type == "cuda" if isinstance(value, str | torch.device) else None


def _placed(result, on_gpu):
    kind = OnGpu if on_gpu else torch.Tensor
    if isinstance(result, torch.Tensor):
        return result if type(result) is kind else result.as_subclass(kind)
    return type(result)([_placed(part, on_gpu) for part in result]) if _holds_tensors(result) else result


def _holds_tensors(result):
    return isinstance(result, tuple | list) and any(isinstance(part, torch.Tensor) for part in result)


class PretendGpu(TorchFunctionMode):
    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs, name = dict(kwargs or {}), function.__name__
        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
        on_gpu = any(isinstance(tensor, OnGpu) for tensor in tensors)
        if on_gpu and name == "__get__" and function.__self__.__name__ in PLACE:
            return PLACE[function.__self__.__name__]
        if on_gpu and name in ("numpy", "__array__"):
            raise TypeError("can't convert cuda tensor to numpy")
        if name in ("to", "cpu") or kwargs.get("device") is not None:
            named = [_names_gpu(value) for value in (kwargs.get("device"), *(args[1:] if name == "to" else ()))]
            target = next((place for place in named if place is not None), on_gpu and name != "cpu")
            args, kwargs = tree_map(lambda v: "cpu" if isinstance(v, str | torch.device) else v, (args, kwargs))
            result = function(*args, **kwargs)
            return _placed(result.clone() if target != on_gpu else result, target)
        if name == "copy_":
            return function(*args, **kwargs)
        # CUDA takes a host tensor as a scalar, or as an index into one of its own.
        indices = tree_leaves(args[1]) if name in ("__getitem__", "__setitem__") and isinstance(args[0], OnGpu) else []
        if on_gpu and any(t.dim() and not isinstance(t, OnGpu) and all(t is not i for i in indices) for t in tensors):
            raise RuntimeError(f"{name} expected all tensors to be on the same device")
        return _placed(function(*args, **kwargs), on_gpu)
