"""Use large or optional libraries without importing them before they are needed."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from pipeline_eval.errors import SourceError
from pipeline_eval.lazy import LazyModule

if TYPE_CHECKING:
    import polars as pl
    import pyarrow as pa
else:
    pl, pa = LazyModule("polars"), LazyModule("pyarrow")

__all__ = ["pa", "packages_of", "pl", "requires_extra"]


def packages_of(thing: object) -> list[str]:
    """The packages that define an object's class and its base classes."""
    return [kind.__module__.partition(".")[0].strip("_") for kind in type(thing).__mro__]


@contextmanager
def requires_extra(extra: str) -> Iterator[None]:
    """Names the extra that installs what an import in the block lacks."""
    try:
        yield
    except ImportError as error:
        command = f'pip install ".[{extra}]"'
        raise SourceError(f"A driver is missing ({error}). In the project's folder, run: {command}") from None
