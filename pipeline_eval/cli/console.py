"""What a command says on the terminal besides its answer: its log, and the outputs that did not arrive."""

import logging
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TextIO

from pipeline_eval.cli.process import say
from pipeline_eval.errors import EXIT_UNDELIVERED
from pipeline_eval.text import visible


def conclude(summary: Callable[..., str], undelivered: Sequence[str], code: int, *, aside: bool) -> int:
    """Print a summary, which takes the keyword `colour`, and give the exit code. `aside` puts it on standard error."""
    stream = sys.stderr if aside else sys.stdout
    colour = bool(stream) and stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    shown = say(summary(colour=colour), stream)
    for reason in undelivered:
        say(f"NOT DELIVERED  {visible(reason)}", sys.stderr)
    return code or (0 if shown else EXIT_UNDELIVERED)


@contextmanager
def logging_to(stream: TextIO) -> Iterator[None]:
    """Show the product's own log. Those of libraries stay off, since they may hold secrets."""
    logger, handler = logging.getLogger("pipeline_eval"), logging.StreamHandler(stream)
    handler.setFormatter(logging.Formatter("%(asctime)s.%(msecs)03d  %(message)s", "%H:%M:%S"))
    level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.DEBUG)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
