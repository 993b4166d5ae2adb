"""The command line. This module loads nothing heavy, so that whatever goes wrong later ends in the exit code 2."""

import gc
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NoReturn

from pipeline_eval.cli.process import ERROR, HeldSignals, make_any_exit_an_error, say, spare_memory
from pipeline_eval.errors import INTERRUPTED, OUT_OF_MEMORY, PipelineEvalError, redact
from pipeline_eval.text import visible


def run() -> NoReturn:
    """The installed command."""
    code = ERROR
    try:
        signals = HeldSignals()
        make_any_exit_an_error()
        gc.disable()  # A run makes many objects and few cycles, so collecting would only slow a large one down.
        spare_memory()
        for stream in (sys.stdout, sys.stderr):
            if hasattr(stream, "reconfigure"):
                stream.reconfigure(errors="backslashreplace")
        code = main(sys.argv[1:], signals.release)
        for stream in (sys.stdout, sys.stderr):
            with suppress(OSError, AttributeError):
                stream.flush()
    finally:
        # Everything is written and closed. Python's own shutdown would take a tenth of a small run, and would replace
        # the exit code.
        os._exit(code)


def main(argv: Sequence[str], ready: Callable[[], None] = lambda: None) -> int:
    """Run a command and give its exit code. `ready` is called once an interrupt can leave no earlier output behind."""
    try:
        from pipeline_eval.cli.commands import run_command

        return run_command(argv, ready)
    except PipelineEvalError as error:
        message = str(error)
    except KeyboardInterrupt:
        message = INTERRUPTED
    except MemoryError:
        message = OUT_OF_MEMORY
    except ImportError as error:
        message = f"A library could not be loaded: {error}. Check the installation, and any limit on memory."
    except BaseException as error:  # Python's own exit code for a crash is 1, which here would mean `fail`.
        message = f"An unexpected {type(error).__name__} ended the run."
    say("ERROR  " + "\n       ".join(map(visible, redact(message).split("\n"))), sys.stderr)
    return ERROR
