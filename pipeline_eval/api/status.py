"""Gives each gate its line in a digest: from its history alone, or from a result with what its history adds."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pipeline_eval.api.run import as_product_error, new_run
from pipeline_eval.config.delivery import delivery_settings, validate_for_listing
from pipeline_eval.config.fleet import GateLike, digest_settings, load_gates
from pipeline_eval.config.fleet_clashes import name_clashes, with_clashes_refused
from pipeline_eval.config.gate_file import read_with_bases
from pipeline_eval.config.raw_settings import RawSettings
from pipeline_eval.config.scalars import DELAY
from pipeline_eval.config.shapes import read_option
from pipeline_eval.errors import INTERRUPTED, GateError, PipelineEvalError, nearest
from pipeline_eval.outputs.digest import Digest, DigestOutputs
from pipeline_eval.outputs.result import Result
from pipeline_eval.outputs.settings import DeliverySettings
from pipeline_eval.paths import is_gate_file
from pipeline_eval.report.worst_checks import WorstChecks
from pipeline_eval.result.digest import GateLine, Overview, gravest_first
from pipeline_eval.rules.rule import UNMET
from pipeline_eval.text import visible

if TYPE_CHECKING:
    from pipeline_eval.history.states import GateState

_SHARED = "Gates in several places have this name by default, and the worst is shown. Give each its own `name`."
_VARIED = (
    "Runs with other values from the environment or from flags have this name too, and the worst is shown. Give each"
    " its own `name`, or set `same_gate` if they are one gate."
)
_PASSED_OVER = "A later pass does not count, since it was of an older window or a flag altered the gate."


def read_status(
    targets: Sequence[GateLike],
    keys: Mapping[str, Any],
    *,
    stale_after: Any = None,
    mistakes: Sequence[str] = (),
    ready: Callable[[], None] = lambda: None,
) -> tuple[Digest, BaseException | None]:
    """The digest of every gate in some histories, or of some gate files, and any exception to raise from Python."""
    chosen = {key: value for key, value in keys.items() if key in ("name", "history") and value is not None}
    asked = _asked(targets, chosen)
    settings, found = digest_settings({key: value for key, value in keys.items() if key not in ("name", "history")})
    # Each history stands in for a gate that reads it, and that writes nothing.
    readers = [replace(raw.without(*raw.file_keys, "name"), mistakes=()) for raw in asked]
    for reader in readers:
        (refused,), settings = with_clashes_refused([reader], settings)
        found += refused.mistakes
    limit = None if stale_after is None else read_option("stale_after", DELAY, stale_after, found)
    outputs, now, error = DigestOutputs(settings), datetime.now(UTC), None
    outputs.clear()
    try:
        ready()
        if found := [*mistakes, *found, *([] if asked else ["Name a history, or some gate files."])]:
            raise GateError("\n".join(dict.fromkeys(found)))
        lines = [_aged(line, now, limit) for line in _lines_of_histories(_picked(asked, chosen.get("name")))]
        overview = Overview(gravest_first(lines), new_run(now))
    except BaseException as cause:
        error = as_product_error(cause, RawSettings())
        overview = Overview([], new_run(now), str(error) if isinstance(error, Exception) else INTERRUPTED)
    return outputs.deliver(overview), error


def _asked(targets: Sequence[GateLike], chosen: Mapping[str, Any]) -> list[RawSettings]:
    """Settings for each gate file, and for each history that is named alone."""
    gates = [target for target in targets if isinstance(target, RawSettings) or is_gate_file(target)]
    histories = [{**chosen, "history": target} for target in targets if target not in gates]
    if "history" in chosen and not gates:
        histories.append(dict(chosen))
    loaded = load_gates(gates)
    # A name renames one gate, as it does in `check`. Among several, it picks.
    keys = {key: value for key, value in chosen.items() if key != "name" or len(loaded) == 1}
    return [*(raw.overridden(keys) for raw in loaded), *map(RawSettings().overridden, histories)]


def _picked(asked: Sequence[RawSettings], name: Any) -> Sequence[RawSettings]:
    if name is None or len(asked) == 1:
        return asked
    names = [delivery_settings(raw).name for raw in asked]
    if str(name) not in names:
        raise GateError(f"No gate is called {name!r}. {nearest(str(name), names)}")
    return [raw for raw, its_name in zip(asked, names, strict=True) if its_name == str(name)]


def _lines_of_histories(asked: Sequence[RawSettings]) -> Iterator[GateLine]:
    """A gate whose history cannot be read is in error, and stops no other."""
    named: list[DeliverySettings] = []
    files = [raw for raw in asked if raw.file]
    clashes = {files[at].file: mistake for at, mistake in name_clashes(files).items()}
    for raw in asked:
        try:
            if raw.file in clashes:
                raise GateError(clashes[raw.file])
            settings = validate_for_listing(raw)
            if not settings.history:
                raise GateError("The gate has no `history`, so nothing is known of its runs.")
        except GateError as cause:
            if not raw.file:
                raise as_product_error(cause, raw) from None
            yield GateLine(delivery_settings(raw).name, "error", str(as_product_error(cause, raw)), file=str(raw.file))
            continue
        if settings.gate_file or settings.has_name:
            named.append(settings)
        elif states := _states(settings, None):
            yield from (_unless_unreadable(_line_of_state(state), state.gate_file) for state in states)
        else:
            raise GateError(settings.hide(f"The history {settings.history} has no run. Run `check` to add one."))
    for settings, state in zip(named, _state_of_each(named), strict=True):
        if isinstance(state, PipelineEvalError):
            line = GateLine(settings.name, "error", str(state))
        else:
            never = GateLine(settings.name, "inconclusive", "Its history has no run of it.", stale=True)
            line = _line_of_state(state) if state else never
        yield line._replace(file=_file_of(settings))


def _unless_unreadable(line: GateLine, gate_file: str | None) -> GateLine:
    """A gate that cannot be read may not find its history, so its errors would leave an earlier pass standing."""
    if line.verdict in ("fail", "error") or not (gate_file and os.path.isfile(gate_file)):  # noqa: PTH113
        return line
    if all(file.readable or not file.mistakes for file in read_with_bases(Path(gate_file))):
        return line
    reason = f"{gate_file}, or a file that it extends, cannot be read. Run `validate` on it to see why."
    return line._replace(verdict="error", reason=reason, since=None)


def _aged(line: GateLine, now: datetime, limit: timedelta | None) -> GateLine:
    if limit is None or not line.as_of:
        return line
    return line._replace(stale=now - datetime.fromisoformat(line.as_of) > limit)


def _line_of_state(state: "GateState") -> GateLine:
    verdict: Any = state.verdict
    since, as_of = state.since.isoformat(), state.as_of.isoformat()
    reason = re.sub(r"(?<=[.?])\\n", "\n", state.main_reason)  # A history escapes the breaks between sentences.
    line = GateLine(state.name, verdict, reason, state.owner, False, since, as_of, state.trend, state.run)
    remarks = {_SHARED: state.shared, _VARIED: state.varied, _PASSED_OVER: state.passed_over}
    notes = tuple(note for note, holds in remarks.items() if holds)
    return line._replace(until=state.until.isoformat() if state.until else None, notes=notes)


def lines_of_results(results: Sequence[Result], gates: Sequence[DeliverySettings]) -> list[GateLine]:
    """A history adds the trend only if the result is its latest, as a trial or a rerun of an old window is not."""
    lines = []
    for result, settings, state in zip(results, gates, _state_of_each(gates), strict=True):
        run = result.run
        line = GateLine(
            result.name,
            result.verdict or "error",
            main_reason(result),
            run.owner,
            as_of=run.started,
            run=run.id,
            file=_file_of(settings),
            undelivered=result.undelivered,
            until=run.end or run.mature_until,
        )
        if state and not isinstance(state, PipelineEvalError) and state.run == run.id:
            line = line._replace(since=state.since.isoformat(), as_of=state.as_of.isoformat(), trend=state.trend)
        lines.append(line)
    return lines


def _file_of(gate: DeliverySettings) -> str | None:
    return str(gate.gate_file) if gate.gate_file else None


def main_reason(result: Result) -> str:
    """The worst blocking check in words, or else the run's own reason."""
    worst = WorstChecks(result.checks, 1).in_turns(result.verdict, 1) if result.verdict in UNMET else []
    return worst[0].reason if worst else result.reason


def _state_of_each(gates: Sequence[DeliverySettings]) -> list["GateState | PipelineEvalError | None"]:
    """Each gate's state, or why its history cannot be read. Each history is opened once."""
    sharing: dict[str, list[int]] = defaultdict(list)
    for at, settings in enumerate(gates):
        if settings.history:
            sharing[str(settings.history)].append(at)
    found: dict[int, GateState | PipelineEvalError | None] = {}
    for positions in sharing.values():
        try:
            states = {state.name: state for state in _states(gates[positions[0]], [gates[at].name for at in positions])}
            found |= {at: states.get(visible(gates[at].name)) for at in positions}
        except PipelineEvalError as error:
            found |= dict.fromkeys(positions, error)
    return [found.get(at) for at in range(len(gates))]


def _states(settings: DeliverySettings, names: Sequence[str] | None) -> list["GateState"]:
    from pipeline_eval.history.connect import open_history

    assert settings.history
    try:
        with open_history(settings.history, settings.hide, must_exist=True) as history:
            return history.states(names)
    except Exception as cause:  # Drivers raise errors of their own, too.
        error = as_product_error(cause, RawSettings())
        raise type(error)(settings.hide(str(error))) from None
