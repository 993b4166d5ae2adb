"""What a run shows on the terminal: a spinner, then its summary and the outputs that did not arrive."""

import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import cycle
from threading import Event, Thread
from typing import TextIO

from pipeline_eval import log
from pipeline_eval.cli.process import say
from pipeline_eval.errors import EXIT_UNDELIVERED
from pipeline_eval.text import visible

_AFTER_SECONDS = 1.0


def conclude(summary: Callable[..., str], undelivered: Sequence[str], code: int, *, aside: bool) -> int:
    """Print a summary, which takes the keyword `colour`, and give the exit code. `aside` puts it on standard error."""
    stream = sys.stderr if aside else sys.stdout
    colour = bool(stream) and stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    shown = say(summary(colour=colour), stream)
    for reason in undelivered:
        say(f"NOT DELIVERED  {visible(reason)}", sys.stderr)
    return code or (0 if shown else EXIT_UNDELIVERED)


@contextmanager
def progress(stream: TextIO | None) -> Iterator[None]:
    """Show a spinner on a terminal while a long block runs."""
    if stream is None or not stream.isatty() or log.is_on():  # A log shows progress.
        yield
        return
    done, started = Event(), time.monotonic()

    def show() -> None:
        if done.wait(_AFTER_SECONDS):
            return
        for mark in cycle("|/-\\"):
            print(f"\r{mark} counting, {time.monotonic() - started:.0f} s", end="", file=stream, flush=True)
            if done.wait(0.2):
                break
        print(f"\r{' ' * 24}\r", end="", file=stream, flush=True)

    thread = Thread(target=show, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
