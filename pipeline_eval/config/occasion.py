"""Tells a gate's own run from one in which a flag or a keyword changes how it counts or judges."""

import re
from contextlib import suppress
from dataclasses import fields
from datetime import UTC, datetime, timedelta
from typing import Any

from pipeline_eval.config.audit import as_json, deciding_keys
from pipeline_eval.config.raw_settings import RawSettings
from pipeline_eval.config.secrets import secrets_in
from pipeline_eval.config.shapes import INVALID
from pipeline_eval.dates_in_names import DATE, ends_of_named_times
from pipeline_eval.errors import GateError, redact
from pipeline_eval.history.timeline import ALTERED, OWN, UNKNOWN_VARIANT, Occasion
from pipeline_eval.query.window import Timing
from pipeline_eval.result.provenance import digest

_TIME_KEYS = [field.name for field in fields(Timing)]
_OPEN = {"source", "vars", "rules", "slices"}  # A file may leave these to its caller.
_HARMLESS = {"timeout", "explain", "preview", "max_errors"}  # They cannot make a gate pass.
_SIGNING_IN = {"connect_args", "storage"}
_HOUR = re.compile(r"hour|(^|_)(hh?|hr)(_|$)", re.IGNORECASE)
_VERSION = re.compile(r"model(_?(version|id|name|tag))?$", re.IGNORECASE)


def occasion_of(raw: RawSettings) -> Occasion:
    """Never raises. A gate whose time keys cannot all be read has no window."""
    known = raw.readable and not any(raw.values.get(key) is INVALID for key in _TIME_KEYS)
    timing = Timing(**raw.given(*_TIME_KEYS)) if known else Timing()
    kind = ALTERED if known and _is_altered(raw, timing) else OWN
    gate_file = str(raw.file.absolute()) if raw.file else None
    return Occasion(kind, timing, _variant(raw), gate_file, _named_ends(raw))


def _named_ends(raw: RawSettings) -> tuple[datetime, ...]:
    """Under `same_gate`, a date in what the environment and flags decide may be the day that the run judges."""
    if not raw.get("same_gate") or raw.mistakes or not raw.readable:
        return ()
    chosen = _chosen(raw) if raw.defined else {"variables": {}, "flags": as_json(raw.given("source", "vars"), redact)}
    chosen, text = _without_versions(chosen), ""
    for name, value in chosen["variables"].items():  # A date may come in parts, but 12 after it may be a version.
        text += f", {value}" if DATE.search(text) and not _HOUR.search(name) else f"-{value}"
    return ends_of_named_times(f"{text}, {chosen['flags']}")


def _without_versions(values: dict[str, Any]) -> dict[str, Any]:
    """The date in a model's version is not the day of the data. After a rollback, the older version is the live one."""
    kept = {name: value for name, value in values.items() if not _VERSION.search(name)}
    return {name: _without_versions(value) if isinstance(value, dict) else value for name, value in kept.items()}


def _variant(raw: RawSettings) -> str | None:
    """A key of what the environment and flags decide. A new password or an edit of the file does not change it."""
    if not raw.get("history") or raw.get("same_gate"):
        return None
    if raw.mistakes or not raw.readable:
        return UNKNOWN_VARIANT
    chosen = _chosen(raw)
    return (digest(chosen) if any(chosen.values()) else "").rjust(32, "f")


def _chosen(raw: RawSettings) -> dict[str, Any]:
    """The values that the gate's file leaves to the environment and to flags."""
    keys = deciding_keys(raw) - _HARMLESS - {*_TIME_KEYS, "slices"}
    written = (text for text in raw.written if text.keys[:1] and text.keys[0] in keys)
    variables = {
        name: redact(value)
        for text in written
        for name, value in text.variables.items()
        if _SIGNING_IN.isdisjoint(text.keys) and not ("://" in text.filled and value in secrets_in(text.filled))
    }
    flags = {key: _beyond(raw.get(key), raw.defined.get(key)) for key in keys} if raw.defined else {}
    return {"variables": variables, "flags": as_json(flags, redact)}


def _beyond(given: Any, defined: Any) -> Any:
    """What a key has in the place of the file's value, or None. Added rules make no other gate."""
    if isinstance(given, dict) and isinstance(defined, dict):
        return {name: value for name, value in given.items() if value != defined.get(name)} or None
    return None if _keeps(given, defined) else given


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
