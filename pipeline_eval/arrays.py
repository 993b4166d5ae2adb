"""NumPy, imported on first use. A run without scores or resampling needs none of it, and importing it is slow."""

from typing import TYPE_CHECKING, Any

from pipeline_eval.lazy import LazyModule

__all__ = ["Array", "np"]

if TYPE_CHECKING:
    import numpy as np

    Array = np.ndarray[Any, Any]
else:
    np, Array = LazyModule("numpy"), Any
