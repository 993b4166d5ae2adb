"""Times a run and its steps."""

import time
from collections.abc import Callable
from typing import ParamSpec, TypeVar

_Arguments = ParamSpec("_Arguments")
_Answer = TypeVar("_Answer")


class Stopwatch:
    """Runs from the moment that it is made."""

    def __init__(self) -> None:
        self._started = time.monotonic()
        self._steps: dict[str, float] = {}

    def timed(self, step: str, function: Callable[_Arguments, _Answer]) -> Callable[_Arguments, _Answer]:
        """The function, with its time kept under the name of a step even if it raises."""

        def call(*args: _Arguments.args, **keywords: _Arguments.kwargs) -> _Answer:
            started = time.monotonic()
            try:
                return function(*args, **keywords)
            finally:
                self._steps[step] = time.monotonic() - started

        return call

    @property
    def durations(self) -> dict[str, float]:
        """In seconds: each step, and the `total` so far."""
        spans = {**self._steps, "total": time.monotonic() - self._started}
        return {step: round(seconds, 4) for step, seconds in spans.items()}
