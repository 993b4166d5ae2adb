"""The command line."""

import gc
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NoReturn, TextIO

from pipeline_eval.api.gate import draft_of, sql_of
from pipeline_eval.api.run import as_product_error, run_gate
from pipeline_eval.cli.arguments import Arguments, parse
from pipeline_eval.cli.progress import progress
from pipeline_eval.config.draft import Draft, is_gate_file
from pipeline_eval.config.scalars import STDOUT
from pipeline_eval.errors import GateError, PipelineEvalError
from pipeline_eval.report.terminal import error_lines, summary
from pipeline_eval.text import visible

_ERROR, _UNDELIVERED = 2, 4


def run() -> NoReturn:
    """The installed command."""
    gc.disable()  # A run makes many objects and few cycles, so collecting would only slow a large one down.
    for number in (signal.SIGTERM, *([signal.SIGHUP] if os.name == "posix" else [])):
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    code = main(sys.argv[1:])
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, AttributeError):
            stream.flush()
    # Everything is written and closed. Python's own shutdown would take a tenth of a small run, and on a closed pipe
    # would replace the exit code.
    os._exit(code)


def main(argv: Sequence[str]) -> int:
    try:
        arguments = parse(argv)
        draft = _draft(arguments)
        if arguments.command in ("check", "report"):
            return _run(arguments, replace(draft, mistakes=(*arguments.mistakes, *draft.mistakes)))
        try:
            return 0 if _say(_answer(arguments, draft), sys.stdout) else _ERROR
        except Exception as cause:
            raise as_product_error(cause, draft) from None
    except PipelineEvalError as error:
        message = str(error)
    except KeyboardInterrupt:
        message = "The run was interrupted before it finished."
    except Exception as error:  # Python's own exit code for a crash is 1, which here would mean `fail`.
        message = f"An unexpected {type(error).__name__} ended the run."
    _say(error_lines(message), sys.stderr)
    return _ERROR


def _draft(arguments: Arguments) -> Draft:
    command, target, keys, *_ = arguments
    if command == "history" and target and "history" not in keys and not is_gate_file(target):
        return draft_of(None, {**keys, "history": target})
    return draft_of(target, keys)


def _answer(arguments: Arguments, draft: Draft) -> str:
    """What a command that judges nothing prints."""
    if arguments.mistakes:
        raise GateError("\n".join(arguments.mistakes))
    match arguments.command:
        case "sql":
            return sql_of(draft, arguments.options["dialect"])
        case "history":
            from pipeline_eval.cli.listing import listing

            return listing(draft, arguments.options)
        case "init":
            from pipeline_eval.starter.init import init

            with progress(sys.stderr):
                return init(arguments.target, arguments.keys, Path(arguments.options["output"] or "gate.yaml"))
        case _:
            import json

            from pipeline_eval.config.schema import gate_schema

            return json.dumps(gate_schema(), indent=2)


def _run(arguments: Arguments, draft: Draft) -> int:
    stored, accept = list(map(Path, arguments.options["counts"] or ())), arguments.options.get("accept", False)
    with progress(sys.stderr):
        result, _ = run_gate(draft, judging=arguments.command == "check", stored=stored, accept=accept)
    stream = sys.stderr if result.verdict == "error" or STDOUT in draft.outputs.values() else sys.stdout
    colour = bool(stream) and stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    shown = _say(summary(result, colour=colour), stream)
    for reason in result.undelivered:
        _say(f"NOT DELIVERED  {visible(reason)}", sys.stderr)
    return result.exit_code or (0 if shown else _UNDELIVERED)


def _say(text: str, stream: TextIO | None) -> bool:
    """In one write, so that `head` cannot leave in the middle. A stream that was closed from the start is None."""
    try:
        if stream:
            stream.write(f"{text}\n")
            stream.flush()
    except OSError as error:
        if stream is not sys.stderr:
            _say(f"NOT DELIVERED  Standard output could not be written: {error.strerror}.", sys.stderr)
        return False
    return True
