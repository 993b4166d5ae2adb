"""Decides which run is a gate's state. `status`, staleness and `when: changed` all go by it.

The state is the gate's own run with the newest data. Any other run can only make it worse. This module loads no
database library.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import datetime, timedelta
from typing import NamedTuple

from pipeline_eval.query.window import Timing

# The kinds of run: as the gate's file defines it; with flags that change how it counts or judges; backfilled.
# A gate that has no run of one kind goes by the next.
KINDS = OWN, ALTERED, BACKFILL = "own", "altered", "backfill"
_MILDEST_FIRST = ("pass", "inconclusive", "error", "fail")  # No error may hide a failure that is known.
_ON_TIME = timedelta(days=1)  # A `window` moves at midnight, so its run comes up to a day after it is due.
UNKNOWN_VARIANT = "0" * 32  # Of a run whose settings have mistakes.


class Occasion(NamedTuple):
    """How a run was asked for, which its result does not say."""

    kind: str = OWN
    timing: Timing = Timing()
    variant: str | None = None  # See PlacedRun.
    gate_file: str | None = None  # Its whole path.
    named_ends: tuple[datetime, ...] = ()  # Under `same_gate`, of the days that its values name, in the gate's zone.


class PlacedRun(NamedTuple):
    """What decides a run's place among those of its gate."""

    id: str
    verdict: str
    started: datetime
    due: datetime  # When its window had ended and matured. Without such a window, `started`.
    kind: str
    origin: str | None  # For a gate without a `name`, a key of where it is defined.
    # A key of the values that the gate's file leaves to the environment or to flags. None stands for all of them.
    variant: str | None = None

    @property
    def dated(self) -> bool:
        return self.due < self.started

    @property
    def as_of(self) -> datetime:
        """The time that it speaks for. A late run of an old window is as old as that window."""
        return min(self.started, self.due + _ON_TIME)

    def follows(self, other: "PlacedRun") -> bool:
        """Two windows are in the order of their data. Without a window, only the clock can tell."""
        if self.dated and other.dated:
            return _by_data(self) > _by_data(other)
        return self.started > other.as_of


def state_of(runs: Collection[PlacedRun]) -> PlacedRun:
    """Gates that share a default name cannot be told from one that was moved, so the worst of them stands."""
    return _worst(states_by_origin(runs))


def states_by_origin(runs: Collection[PlacedRun]) -> set[PlacedRun]:
    """The state of each gate that has this name. A run with a `name` counts for them all."""
    return {_worst(states) for states in states_by_variant(runs)}


def states_by_variant(runs: Collection[PlacedRun]) -> list[set[PlacedRun]]:
    """For each gate that has this name, the states of the variants that may each be a gate of their own."""
    origins = {run.origin for run in runs if run.origin} or {""}
    return [_variants([run for run in runs if run.origin in (origin, None)]) for origin in origins]


def _variants(runs: Collection[PlacedRun]) -> set[PlacedRun]:
    """A value may name a model or only a day. So a variant is let go only if it passed, and ran for a single day."""
    kind, states = min((run.kind for run in runs), key=KINDS.index), {_state(runs)}
    by_variant: dict[str | None, list[PlacedRun]] = defaultdict(list)
    for run in runs:
        if run.kind == kind and run.variant != UNKNOWN_VARIANT:
            by_variant[run.variant].append(run)
    of_all = by_variant.pop(None, [])
    for own in by_variant.values() if len(by_variant) > 1 else ():
        state = _state([*own, *of_all])
        if state.variant and (state.verdict != "pass" or len({run.due.date() for run in own}) > 1):
            states.add(state)
    return states


def in_plain_sight(run: PlacedRun, others: Iterable[PlacedRun]) -> PlacedRun:
    """The run at the day of the newest one that could hide it, if that one has a milder verdict."""
    kinds = KINDS[: KINDS.index(run.kind) + 1]
    rivals = (other for other in others if other.dated and other.due < run.started and other.kind in kinds)
    newest = max([run, *rivals], key=_by_data)
    return run._replace(due=newest.due) if _gravity(newest) < _gravity(run) else run


def leading_up_to(state: PlacedRun, runs: Iterable[PlacedRun]) -> list[PlacedRun]:
    """One run for each window before the state's, oldest first, and then the state."""
    by_right = sorted(runs, key=lambda run: (-KINDS.index(run.kind), run.started))
    earlier = {run.due: run for run in by_right if run.due != state.due and not run.follows(state)}
    return [*sorted(earlier.values(), key=_by_data), state]


def _state(runs: Iterable[PlacedRun]) -> PlacedRun:
    newest = {(run.kind, run.dated): run for run in sorted(runs, key=_by_data)}.values()
    own = max(newest, key=lambda run: (-KINDS.index(run.kind), run.as_of))
    worse = (run for run in newest if run.follows(own) and _gravity(run) > _gravity(own))
    return _worst([own, *worse])


def _worst(runs: Iterable[PlacedRun]) -> PlacedRun:
    return max(runs, key=lambda run: (_gravity(run), run.started))


def _gravity(run: PlacedRun) -> int:
    return _MILDEST_FIRST.index(run.verdict)


def _by_data(run: PlacedRun) -> tuple[datetime, datetime]:
    return run.due, run.started
