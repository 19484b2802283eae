"""Import a module that brings large libraries along."""

import functools
import gc
import pkgutil
from typing import Any


@functools.cache  # a second freeze would keep garbage for ever
def load(name: str) -> Any:
    """What "module:name" names.

    The objects of torch or matplotlib last as long as the process, so the garbage collector is spared them.
    """
    gc.disable()
    try:
        return pkgutil.resolve_name(name)
    finally:
        gc.freeze()
        gc.enable()
