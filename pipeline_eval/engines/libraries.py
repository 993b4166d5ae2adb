"""Deal with optional libraries: recognise their objects without importing them, and name one that is missing."""

from collections.abc import Iterator
from contextlib import contextmanager

from pipeline_eval.errors import SourceError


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
