"""Shows a spinner on a terminal during a long run."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle
from threading import Event, Thread
from typing import TextIO

from pipeline_eval import log

_AFTER_SECONDS = 1.0


@contextmanager
def progress(stream: TextIO | None) -> Iterator[None]:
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
