"""The log of statements and deliveries. It goes to the logger `pipeline_eval`, at the level INFO."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, TextIO

from pipeline_eval.lazy import LazyModule

if TYPE_CHECKING:
    import logging
else:
    logging = LazyModule("logging")

_LOGGER = "pipeline_eval"


def is_on() -> bool:
    """No one can have turned it on without importing `logging`, so a run without a log is spared that import."""
    return "logging" in sys.modules and logging.getLogger(_LOGGER).isEnabledFor(logging.INFO)


def info(message: str, *values: object) -> None:
    if is_on():
        logging.getLogger(_LOGGER).info(message, *values, stacklevel=2)


@contextmanager
def shown_on(stream: TextIO) -> Iterator[None]:
    """Show this log. Those of libraries stay off, since they may hold secrets."""
    logger, handler = logging.getLogger(_LOGGER), logging.StreamHandler(stream)
    handler.setFormatter(logging.Formatter("%(asctime)s.%(msecs)03d  %(message)s", "%H:%M:%S"))
    level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.DEBUG)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
