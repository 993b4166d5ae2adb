"""The Python interface: `Gate`, `check` and `report`."""

import os
import warnings
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from pipeline_eval.api.run import run_gate
from pipeline_eval.config.dry_run import MESSAGE_KEYS, as_dry_run
from pipeline_eval.config.raw_settings import RawSettings, read_settings
from pipeline_eval.config.settings import validate
from pipeline_eval.errors import GateError
from pipeline_eval.outputs.result import Result
from pipeline_eval.paths import place_of

PathLike = str | os.PathLike[str]
Paths = PathLike | Iterable[PathLike]


class Gate:
    """A gate's settings, which are checked at once. Keywords are the gate file's keys."""

    def __init__(self, source: Any = None, **keys: Any) -> None:
        raw = read_settings(source, keys)
        self.raw = replace(raw, defined=raw.defined or raw.values)
        try:
            validate(self.raw, judging=False, reading=False)
        except GateError:
            # An earlier `pass` must not stay in the gate's files. No run has begun, so no one is mailed.
            _run(self.raw.without(*MESSAGE_KEYS, "history"), None, judging=False)
            raise

    @classmethod
    def load(cls, path: PathLike, **keys: Any) -> Self:
        """Read a gate file. Keywords override it as flags do."""
        return cls(RawSettings.load(Path(path)), **keys)

    def check(self, source: Any = None, **keys: Any) -> Result:
        """Judge the gate's source, or another."""
        return check(self.raw, **keys, source=source)

    def report(self, source: Any = None, **keys: Any) -> Result:
        """The figures alone."""
        return report(self.raw, **keys, source=source)

    def sql(self, dialect: str | None = None) -> str:
        """The statements that a run would send. For a named dialect, no connection is made."""
        from pipeline_eval.api.sql import sql_of

        return sql_of(self.raw, dialect)


def check(
    data: Any = None, /, *, counts: Paths | None = None, accept: bool = False, dry_run: bool = False, **keys: Any
) -> Result:
    """Judge a source or a gate file by rules. With `counts`, judge those stored results, added up, instead.

    With `accept`, the run becomes the baseline if it passes, or lacks only a baseline to compare with. A `dry_run`
    writes only the files that keywords name.
    """
    raw = read_settings(data, keys)
    return _run(as_dry_run(raw, keys) if dry_run else raw, counts, judging=True, accept=accept)


def report(data: Any = None, /, *, counts: Paths | None = None, dry_run: bool = False, **keys: Any) -> Result:
    """The figures of a source or a gate file. Nothing is judged."""
    raw = read_settings(data, keys)
    return _run(as_dry_run(raw, keys) if dry_run else raw, counts, judging=False)


def _run(raw: RawSettings, counts: Paths | None, *, judging: bool, accept: bool = False) -> Result:
    stored = [place_of(counts)] if isinstance(counts, str | os.PathLike) else list(map(place_of, counts or ()))
    if counts is not None and not stored:  # A glob that matches nothing must not fall back on the source.
        raw = raw.with_mistakes("`counts` names no stored result.")
    result, error = run_gate(raw, judging=judging, stored=stored, accept=accept)
    for reason in result.undelivered:
        warnings.warn(reason, stacklevel=3)
    if error:
        raise error
    return result
