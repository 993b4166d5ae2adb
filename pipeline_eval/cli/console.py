"""What a command that judges says at its end: its summary, and the outputs that did not arrive."""

import os
import sys
from collections.abc import Callable, Sequence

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
