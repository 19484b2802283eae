"""Does a result survive once leaked data are removed, compared with removing as much at random?"""

from importlib import import_module
from typing import Any

# Imported on first use, so that a program or a stage loads only what it runs.
_MODULE_OF = {"audit": "controlarm.leaks.audit.run", "compare": "controlarm.comparison.run"}
__all__ = list(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'controlarm' has no attribute {name!r}")
    return getattr(import_module(_MODULE_OF[name]), name)
