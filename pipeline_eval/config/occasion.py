"""Tells a gate's own run from one in which a flag or a keyword changes how it counts or judges."""

from contextlib import suppress
from dataclasses import fields
from datetime import UTC, datetime, timedelta
from typing import Any

from pipeline_eval.config.audit import deciding_keys
from pipeline_eval.config.raw_settings import RawSettings
from pipeline_eval.config.shapes import INVALID
from pipeline_eval.errors import GateError
from pipeline_eval.history.timeline import ALTERED, OWN, Occasion
from pipeline_eval.query.window import Timing

_TIME_KEYS = [field.name for field in fields(Timing)]
_OPEN = {"source", "vars", "rules", "slices"}  # A file may leave these to its caller.
_HARMLESS = {"timeout", "explain", "preview", "max_errors"}  # They cannot make a gate pass.


def occasion_of(raw: RawSettings) -> Occasion:
    """Never raises. A gate whose time keys cannot all be read has no window."""
    known = raw.readable and not any(raw.values.get(key) is INVALID for key in _TIME_KEYS)
    timing = Timing(**raw.given(*_TIME_KEYS)) if known else Timing()
    return Occasion(ALTERED if known and _is_altered(raw, timing) else OWN, timing)


def _is_altered(raw: RawSettings, timing: Timing) -> bool:
    """A gate of flags or keywords alone has nothing to differ from."""
    defined = RawSettings(raw.defined)
    given = {**raw.values, "window": _length(timing)} if defined.get("window") else raw.values
    keys = (deciding_keys(defined) | deciding_keys(raw)) - (_OPEN - defined.values.keys()) - _HARMLESS
    return bool(raw.defined) and not all(_keeps(given.get(key), defined.get(key)) for key in keys)


def _length(timing: Timing) -> timedelta | None:
    """Of the part of the window that is over and mature. If it is `window`, that is one of the gate's own windows."""
    with suppress(GateError, OverflowError):
        window = timing.resolve(now := datetime.now(UTC))
        if window.start and window.end:
            return min(window.end, window.mature_until or now, now) - window.start
    return None


def _keeps(given: Any, defined: Any) -> bool:
    """A flag may add to a key, as --rule does."""
    if isinstance(defined, dict) and isinstance(given, dict):
        return all(_keeps(given.get(name), value) for name, value in defined.items())
    if isinstance(defined, list | tuple) and type(given) in (list, tuple):
        return bool(given[: len(defined)] == defined)
    return given is defined or bool(given == defined)
