"""What each command does. A run's earlier outputs are removed before the code that runs it is imported."""

import json
import sys
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path

from pipeline_eval import log
from pipeline_eval.cli.arguments import Arguments, parse
from pipeline_eval.cli.console import conclude, progress
from pipeline_eval.cli.key_flags import as_written
from pipeline_eval.cli.process import ERROR, say
from pipeline_eval.config.delivery import delivery_settings, validate_for_listing
from pipeline_eval.config.dry_run import MESSAGE_KEYS, as_dry_run
from pipeline_eval.config.keys import gate_schema
from pipeline_eval.config.raw_settings import RawSettings, read_settings
from pipeline_eval.errors import GateError
from pipeline_eval.outputs.deliver import Outputs
from pipeline_eval.paths import STDOUT, is_gate_file, is_gate_pattern, place_of


def run_command(argv: Sequence[str], ready: Callable[[], None]) -> int:
    try:
        arguments = parse(argv)
    except SystemExit:  # The help or the version was printed.
        return 0
    with log.shown_on(sys.stderr) if arguments.options.pop("verbose", False) else nullcontext():
        if arguments.command in ("validate", "status", "backfill") or _checks_many(arguments):
            from pipeline_eval.cli.many import run_many

            return run_many(arguments, ready)
        return _run_for_one_gate(arguments, ready)


def _checks_many(arguments: Arguments) -> bool:
    return arguments.command == "check" and (len(arguments.targets) > 1 or is_gate_pattern(arguments.target))


def _run_for_one_gate(arguments: Arguments, ready: Callable[[], None]) -> int:
    command, target, keys, *_ = arguments
    if command == "history" and target and "history" not in keys and not is_gate_file(target):
        target, keys = None, {**keys, "history": target}
    raw = read_settings(target, keys)
    if command in ("check", "report"):
        raw = as_dry_run(raw, keys) if arguments.options["dry_run"] else raw
        return _run(arguments, raw.with_mistakes(*arguments.mistakes), ready)
    ready()
    try:
        return 0 if say(_answer(arguments, raw), sys.stdout) else ERROR
    except Exception as cause:
        from pipeline_eval.api.run import as_product_error

        raise as_product_error(cause, raw) from None


def _answer(arguments: Arguments, raw: RawSettings) -> str:
    """What a command that judges nothing prints."""
    if arguments.mistakes:
        raise GateError("\n".join(arguments.mistakes))
    match arguments.command:
        case "sql":
            from pipeline_eval.api.sql import sql_of

            return sql_of(raw, arguments.options["dialect"])
        case "history":
            from pipeline_eval.cli.listing import listing

            return listing(validate_for_listing(raw), **arguments.options)
        case "init":
            from pipeline_eval.init.command import init

            with progress(sys.stderr):
                return init(
                    arguments.target, as_written(arguments.keys), Path(arguments.options["output"] or "gate.yaml")
                )
        case _:
            return json.dumps(gate_schema(), indent=2)


def _run(arguments: Arguments, raw: RawSettings, ready: Callable[[], None]) -> int:
    stored, accept = list(map(place_of, arguments.options["counts"] or ())), arguments.options.get("accept", False)
    outputs, judging = Outputs(delivery_settings(raw), stored), arguments.command == "check"
    outputs.clear()

    from pipeline_eval.api.run import run_gate
    from pipeline_eval.report.terminal import summary

    for output in arguments.displaced:  # They get the error too, in place of an earlier `pass`.
        run_gate(raw.without(*MESSAGE_KEYS, *raw.file_keys).overridden(output), judging=False, stored=stored)
    with progress(sys.stderr):
        result, _ = run_gate(raw, judging=judging, stored=stored, accept=accept, outputs=outputs, ready=ready)
    aside = result.verdict == "error" or STDOUT in outputs.settings.files.values()
    return conclude(partial(summary, result), result.undelivered, result.exit_code, aside=aside)
