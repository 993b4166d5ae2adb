"""NumPy, imported on first use. A run without scores or resampling needs none of it, and importing it is slow."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__all__ = ["Array", "np"]

if TYPE_CHECKING:
    import numpy as np

    Array = np.ndarray[Any, Any]
else:

    class _LazyNumPy:
        def __getattr__(self, name: str) -> Any:
            return vars(self).setdefault(name, getattr(import_module("numpy"), name))

    np, Array = _LazyNumPy(), Any
