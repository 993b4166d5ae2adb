"""Guards the command's process: its signals, its exit code, its memory and its streams."""

import math
import os
import signal
import sys
from contextlib import suppress
from typing import Any, TextIO

from pipeline_eval.engines.embedded.memory import address_space
from pipeline_eval.errors import EXIT_CODES

ERROR = EXIT_CODES["error"]
_M_ARENA_MAX = -8  # From glibc's malloc.h.


class HeldSignals:
    """Turns each request to stop into KeyboardInterrupt. One that comes before `release` waits for it."""

    def __init__(self) -> None:
        self._held, self._waiting = True, False
        for number in (signal.SIGINT, signal.SIGTERM, *([signal.SIGHUP] if os.name == "posix" else [])):
            if signal.getsignal(number) is not signal.SIG_IGN:
                signal.signal(number, self._receive)

    def release(self) -> None:
        self._held = False
        if self._waiting:
            self._waiting = False
            raise KeyboardInterrupt

    def _receive(self, *_: object) -> None:
        if not self._held:
            raise KeyboardInterrupt
        self._waiting = True


def make_any_exit_an_error() -> None:
    """From now on, C's exit() gives ERROR whatever its argument. OpenBLAS calls it with 1 when it lacks memory.

    The command itself leaves by `os._exit`, which runs no exit handler.
    """
    if libc := _c_library():
        libc["__cxa_atexit"](libc["_exit"], ERROR, None)


def spare_memory() -> None:
    """Keep libraries from reserving memory for each core or thread, which a limit on the process may not allow."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # The arrays here are too small to gain by threads.
    # Under `ulimit -v`, the 64 MB of addresses that glibc reserves for each thread count as used.
    if address_space() < math.inf and hasattr(libc := _c_library(), "mallopt"):
        libc.mallopt(_M_ARENA_MAX, 1)


def _c_library() -> Any:
    """None on Windows, and in a Python that was built without ctypes."""
    with suppress(ImportError):
        import ctypes

        return ctypes.CDLL(None) if os.name == "posix" else None
    return None


def say(text: str, stream: TextIO | None) -> bool:
    """In one write, so that `head` cannot leave in the middle. A stream that was closed from the start is None."""
    try:
        if stream:
            stream.write(f"{text}\n")
            stream.flush()
    except OSError as error:
        if stream is not sys.stderr:
            say(f"NOT DELIVERED  Standard output could not be written: {error.strerror}.", sys.stderr)
        return False
    return True
