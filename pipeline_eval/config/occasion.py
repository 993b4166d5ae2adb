"""Tells a gate's own run from one in which a flag or a keyword takes the place of what its file says."""

from contextlib import suppress
from dataclasses import fields
from datetime import UTC, datetime
from typing import Any

from pipeline_eval.config.audit import deciding_keys
from pipeline_eval.config.raw_settings import RawSettings
from pipeline_eval.config.shapes import INVALID
from pipeline_eval.errors import GateError
from pipeline_eval.history.timeline import ALTERED, OWN, Occasion
from pipeline_eval.query.window import Timing

_TIME_KEYS = [field.name for field in fields(Timing)]


def occasion_of(raw: RawSettings) -> Occasion:
    """Never raises. A gate whose time keys cannot all be read has no window."""
    known = raw.readable and not any(raw.values.get(key) is INVALID for key in _TIME_KEYS)
    timing = Timing(**raw.given(*_TIME_KEYS)) if known else Timing()
    given = {**raw.values, "window": _length(timing)}
    defined = RawSettings(raw.defined)
    kept = all(_keeps(given.get(key), value) for key, value in defined.given(*deciding_keys(defined)).items())
    return Occasion(OWN if kept or not known else ALTERED, timing)


def _length(timing: Timing) -> Any:
    """`start` and `end` that are as far apart as `window` only say which of the gate's windows is meant."""
    with suppress(GateError, OverflowError):
        window = timing.resolve(datetime.now(UTC))
        return window.start and window.end and window.end - window.start
    return None


def _keeps(given: Any, defined: Any) -> bool:
    """A flag may add to a key, as --rule does."""
    if isinstance(defined, dict) and isinstance(given, dict):
        return all(_keeps(given.get(name), value) for name, value in defined.items())
    if isinstance(defined, list | tuple) and type(given) in (list, tuple):
        return given[: len(defined)] == defined
    return given is defined or bool(given == defined)
