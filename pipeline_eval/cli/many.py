"""The commands that are about many gates or many runs: `check` of several, `status`, `validate` and `backfill`."""

import gc
import sys
from collections import Counter
from collections.abc import Callable
from datetime import datetime
from functools import partial

from pipeline_eval.cli.arguments import Arguments
from pipeline_eval.cli.console import conclude, progress
from pipeline_eval.cli.process import ERROR, say
from pipeline_eval.config.fleet import JOBS, read_fleet
from pipeline_eval.config.raw_settings import read_settings
from pipeline_eval.errors import EXIT_CODES, GateError, first_lines
from pipeline_eval.formatting import plural
from pipeline_eval.outputs.digest import Digest
from pipeline_eval.outputs.formats import DIGEST_FILES
from pipeline_eval.result.digest import STATES
from pipeline_eval.text import visible

_MOST_JOBS = 64


def run_many(arguments: Arguments, ready: Callable[[], None]) -> int:
    gc.set_threshold(50_000)  # What one gate leaves behind must go before the thirtieth, but collecting is slow.
    gc.enable()
    if arguments.command in ("check", "status"):
        _refuse_displaced(arguments)
    commands = {"check": _check, "status": _status, "validate": _validate, "backfill": _backfill}
    return commands[arguments.command](arguments, ready)


def _refuse_displaced(arguments: Arguments) -> None:
    """A digest's file that a repeat of its flag has displaced gets the error too, in place of an earlier `pass`."""
    for output in arguments.displaced:
        if output.keys() <= set(DIGEST_FILES):
            from pipeline_eval.api.status import read_status

            read_status(arguments.targets, output, mistakes=arguments.mistakes)


def _check(arguments: Arguments, ready: Callable[[], None]) -> int:
    options, mistakes = arguments.options, list(arguments.mistakes)
    if options["counts"]:
        mistakes.append("--counts is for one gate. Check each gate with its own stored results.")
    if not (jobs := options["jobs"] or str(JOBS)).isdecimal() or not 0 < int(jobs) <= _MOST_JOBS:
        mistakes.append(f"--jobs takes a number from 1 to {_MOST_JOBS}, not {jobs!r}.")
        jobs = 1
    accept, dry_run = options["accept"], options["dry_run"]
    fleet = read_fleet(arguments.targets, arguments.keys, mistakes=mistakes, accept=accept, dry_run=dry_run)
    fleet.clear()

    from pipeline_eval.api.fleet import check_fleet

    with progress(sys.stderr):
        digest, _ = check_fleet(fleet, accept=accept, jobs=int(jobs), ready=ready)
    return _show(digest, aside=fleet.writes_to_stdout)


def _status(arguments: Arguments, ready: Callable[[], None]) -> int:
    from pipeline_eval.api.status import read_status

    stale_after, mistakes = arguments.options["stale_after"], arguments.mistakes
    digest, _ = read_status(arguments.targets, arguments.keys, stale_after=stale_after, mistakes=mistakes, ready=ready)
    return _show(digest, aside=any(arguments.keys.get(key) == "-" for key in DIGEST_FILES))


def _show(digest: Digest, *, aside: bool) -> int:
    from pipeline_eval.report.digest_terminal import summary

    return conclude(partial(summary, digest), digest.undelivered, digest.exit_code, aside=aside or not digest.gates)


def _validate(arguments: Arguments, ready: Callable[[], None]) -> int:
    from pipeline_eval.api.validation import validate_gates

    ready()
    if mistakes := arguments.mistakes or ([] if arguments.targets else ["Name the gate files to validate."]):
        raise GateError("\n".join(mistakes))
    gates, lines = validate_gates(arguments.targets, arguments.keys), []
    for gate in gates:
        unchecked = ", ".join(f"`{key}`" for key in gate.unchecked)
        note = f" (not all of {unchecked} was checked, since a variable is not set)" if unchecked else ""
        lines.append(f"{'ERROR' if gate.mistakes else 'OK   '}  {gate.gate}{note}")
        lines += [f"         {mistake}" for mistake in first_lines(gate.mistakes, 50)]
    valid = sum(not gate.mistakes for gate in gates)
    lines += ["", f"{valid:,} of {plural(len(gates), 'gate')} {'is' if valid == 1 else 'are'} valid."]
    return 0 if say("\n".join(map(visible, lines)), sys.stdout) and valid == len(gates) else ERROR


def _backfill(arguments: Arguments, ready: Callable[[], None]) -> int:
    from pipeline_eval.api.backfill import run_backfill
    from pipeline_eval.api.status import main_reason

    raw, options = read_settings(arguments.target, arguments.keys).with_mistakes(*arguments.mistakes), arguments.options
    ready()
    with progress(sys.stderr):
        results, notes = run_backfill(raw, options["step"], flags=list(arguments.keys), dry_run=options["dry_run"])
    verdicts = Counter(str(result.verdict) for result in results)
    worst, width = next(state for state in STATES if verdicts[state]), max(map(len, verdicts))
    tally = ", ".join(f"{verdicts[state]:,} {words}" for state, words in STATES.items() if verdicts[state])
    fate = "judged and not stored" if options["dry_run"] else "stored"
    lines = [f"{worst.upper()}  {results[0].name}: {plural(len(results), 'run')} {fate}: {tally}", ""]
    for result in results:
        day, reason = datetime.fromisoformat(str(result.run.start)).date(), main_reason(result).partition("\n")[0]
        lines.append(f"  {day}  {str(result.verdict).upper():{width}}  {reason}")
    text = "\n".join(map(visible, [*lines, *([""] if notes else []), *notes]))
    return conclude(lambda colour: text, (), EXIT_CODES[worst], aside=False)
