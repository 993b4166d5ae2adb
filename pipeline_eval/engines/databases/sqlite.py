"""SQLite, in which any column may hold anything. Its own casts turn junk into 0, so Python reads text for it."""

import re
import sqlite3
import time
from collections.abc import Callable
from contextlib import closing, suppress
from datetime import datetime
from functools import lru_cache
from typing import Any, TypeVar
from unicodedata import normalize

from pipeline_eval.counts.values import NOT_AVAILABLE
from pipeline_eval.engines.base import ColumnRef, ParsedColumn
from pipeline_eval.engines.databases.dbapi import Database
from pipeline_eval.engines.registry import database_file
from pipeline_eval.errors import DataError, SourceError
from pipeline_eval.query.scan import render
from pipeline_eval.query.table import ColumnKind

T = TypeVar("T")

_MISSING = ", ".join(f"'{word}'" for word in sorted({"", *NOT_AVAILABLE}))
# A key's kind, by the types that its values have.
_KINDS: dict[frozenset[str], ColumnKind] = {
    frozenset(): "unknown",
    frozenset({"integer"}): "number",
    frozenset({"real"}): "float",
    frozenset({"integer", "real"}): "float",
    frozenset({"text"}): "text",
    frozenset({"blob"}): "other",
}


class SQLite(Database):
    def _reach(self) -> bool:
        if self.request.source.url is None:
            return super()._reach()
        if not (path := database_file(self.request.source)).is_file():
            raise SourceError(f"There is no file {path}. Check the path.")
        self.raw = self.cleanup.enter_context(closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)))
        return True

    def connect(self) -> None:
        super().connect()
        self.raw.create_function("PE_NUMBER", 2, _number, deterministic=True)
        self.raw.create_function("PE_TIME", 2, lru_cache(4096)(self._wall_clock), deterministic=True)
        self.raw.create_function("PE_LOWER", 1, lambda text: text and text.lower(), deterministic=True)
        self.raw.create_function("PE_COMPOSED", 1, lambda text: text and normalize("NFKC", text), deterministic=True)
        self.raw.create_function(
            "PE_WITHOUT", 2, lambda text, part: text and re.sub(part, "", text), deterministic=True
        )
        self.raw.set_progress_handler(lambda: time.monotonic() > self._deadline, 100_000)
        self.cleanup.callback(self.raw.set_progress_handler, None, 0)

    def within(self, seconds: float, work: Callable[[], T]) -> T:
        """A connection belongs to its thread. The progress handler lets Python see both the time and signals."""
        self._deadline = time.monotonic() + seconds
        try:
            return work()
        except sqlite3.OperationalError as error:
            # The functions above raise nothing of their own, so an exception in one is an interrupt as well.
            if not str(error).startswith(("interrupted", "user-defined function raised")):
                raise
            raise (self.timed_out() if time.monotonic() > self._deadline else KeyboardInterrupt()) from None

    def exact(self, place: ColumnRef) -> str:
        return self.dialect.exact_text.format(place.sql)

    def number(self, place: ColumnRef) -> ParsedColumn:
        value, mark = place.sql, self.dialect.literal(place.source.decimal or ".")
        sql = f"IIF(TYPEOF({value}) = 'real', {value}, PE_NUMBER({value}, {mark}))"
        return ParsedColumn(sql, "number", _unreadable(value, sql))

    def moment(self, place: ColumnRef) -> ParsedColumn:
        sql = f"PE_TIME({place.sql}, {self.dialect.literal(place.source.time_format)})"
        return ParsedColumn(sql, "naive", _unreadable(place.sql, sql))

    def key_place(self, place: ColumnRef) -> ColumnRef:
        """With the kind of the values that it holds. Whether 7 joins '7' would depend on how columns were declared."""
        stored = {name for batch in self.fetch(render("stored_types", place=place)) for (name,) in batch}
        if (kind := _KINDS.get(frozenset(stored))) is None:
            raise DataError(
                f"The key {place.column.name!r} is stored as text in some rows and as a number in others. Cast it in"
                " a `query`."
            )
        return place._replace(column=place.column._replace(kind=kind))

    def _wall_clock(self, value: Any, spelling: str | None) -> str | None:
        """A time as the clock in the gate's zone shows it, in text that sorts."""
        with suppress(ValueError, TypeError, OverflowError):
            text = value.strip() if isinstance(value, str) else str(value) if spelling else value
            moment = datetime.strptime(text, spelling) if spelling else datetime.fromisoformat(text)
            local = moment.astimezone(self.request.window.zone) if moment.tzinfo else moment
            return local.replace(tzinfo=None).isoformat(" ")
        return None


def _number(value: Any, mark: str) -> float | None:
    with suppress(ValueError, TypeError):
        return float(value.translate(str.maketrans(",.", ".,")) if mark == "," and isinstance(value, str) else value)
    return None


def _unreadable(value: str, sql: str) -> str:
    return f"({sql} IS NULL AND LOWER(TRIM({value})) NOT IN ({_MISSING}))"
