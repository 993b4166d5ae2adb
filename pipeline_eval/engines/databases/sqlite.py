"""Run queries on SQLite, in which any column may hold anything."""

import json
import re
import sqlite3
import time
from collections.abc import Callable
from contextlib import closing, suppress
from datetime import datetime
from functools import lru_cache, partial
from hashlib import md5
from typing import Any, TypeVar
from unicodedata import normalize

from pipeline_eval.engines.base import MISSING_WORDS, ColumnRef, ParsedColumn
from pipeline_eval.engines.databases.dbapi import Database
from pipeline_eval.errors import DataError
from pipeline_eval.query.scan import render
from pipeline_eval.query.table import ColumnKind

T = TypeVar("T")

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
    """The engine for SQLite. Its casts turn junk into 0, so functions in Python read numbers and times for it."""

    reads_text = True

    def connect(self) -> None:
        if self.sources[0].url is None:
            super().connect()
        else:
            uri = f"{self.sources[0].existing_database_file().as_uri()}?mode=ro"
            # Gates in several threads may take turns on it.
            self.raw = self.on_close.enter_context(closing(sqlite3.connect(uri, uri=True, check_same_thread=False)))

    def prepare_session(self) -> None:
        super().prepare_session()
        define = partial(self.raw.create_function, deterministic=True)
        define(
            "PE_EXTRACT", 2, lambda text, pattern: text and (found := re.search(pattern, text, re.ASCII)) and found[1]
        )
        define("PE_MD5_NUMBER", 1, lambda text: text and int(md5(text.encode()).hexdigest()[:7], 16))
        define("PE_NUMBER", 2, _number)
        define("PE_PART", 2, partial(_part, lru_cache(16)(json.loads)))
        define("PE_TIME", 2, lru_cache(4096)(self._wall_clock))
        define("PE_LOWER", 1, lambda text: text and text.lower())
        define("PE_COMPOSED", 1, lambda text: text and normalize("NFKC", text))
        define("PE_WITHOUT", 2, lambda text, pattern: text and re.sub(pattern, "", text))
        self.raw.set_progress_handler(lambda: time.monotonic() > self._deadline, 100_000)
        self.on_session_end.callback(self.raw.set_progress_handler, None, 0)

    def within(self, seconds: float, work: Callable[[], T]) -> T:
        """A connection belongs to its thread. The progress handler lets Python see both the time and signals."""
        self._deadline = time.monotonic() + seconds
        try:
            return work()
        except sqlite3.OperationalError as error:
            # The functions above raise nothing of their own, so an exception in one is an interrupt as well.
            if not str(error).startswith(("interrupted", "user-defined function raised")):
                raise
            raise (self.options.timed_out() if time.monotonic() > self._deadline else KeyboardInterrupt()) from None

    def exact(self, ref: ColumnRef) -> str:
        return self.dialect.exact_text.format(super().exact(ref))

    def as_number(self, ref: ColumnRef) -> ParsedColumn:
        value, mark = ref.sql, self.dialect.literal(ref.source.decimal or ".")
        sql = f"IIF(TYPEOF({value}) = 'real', {value}, PE_NUMBER({value}, {mark}))"
        return ParsedColumn(sql, "number", _unreadable(value, sql))

    def as_time(self, ref: ColumnRef) -> ParsedColumn:
        sql = f"PE_TIME({ref.sql}, {self.dialect.literal(ref.source.time_format)})"
        return ParsedColumn(sql, "naive", _unreadable(ref.sql, sql))

    def key_ref(self, ref: ColumnRef) -> ColumnRef:
        """With the kind of the values that it holds. Whether 7 joins '7' would depend on how columns were declared."""
        stored = {name for (name,) in self.fetch_all(render("stored_types", ref=ref))}
        if (kind := _KINDS.get(frozenset(stored))) is None:
            raise DataError(
                f"The key {ref.column.name!r} is stored as text in some rows and as a number in others. Cast it in"
                " a `query`."
            )
        return ref._replace(column=ref.column._replace(kind=kind))

    def _wall_clock(self, value: Any, spelling: str | None) -> str | None:
        """A time as the clock in the gate's zone shows it, in text that sorts."""
        with suppress(ValueError, TypeError, OverflowError):
            text = value.strip() if isinstance(value, str) else str(value) if spelling else value
            moment = datetime.strptime(text, spelling) if spelling else datetime.fromisoformat(text)
            local = moment.astimezone(self.options.zone) if moment.tzinfo else moment
            # When clocks go back, the hour that comes again must sort after the whole of the first.
            again = f"{local:%Y-%m-%d %H}:59:59.999999 " if local.fold else ""
            return again + local.replace(tzinfo=None).isoformat(" ")
        return None


def _number(value: Any, mark: str) -> float | None:
    with suppress(ValueError, TypeError):
        return float(value.translate(str.maketrans(",.", ".,")) if mark == "," and isinstance(value, str) else value)
    return None


def _part(parse: Callable[[str], Any], text: str | None, step: str | int) -> str | None:
    """The JSON that an object has for a key, or an array at a position."""
    with suppress(ValueError, TypeError, LookupError, RecursionError):
        whole = parse(text or "")
        return None if isinstance(whole, str) else json.dumps(whole[step])
    return None


def _unreadable(value: str, sql: str) -> str:
    return f"({sql} IS NULL AND LOWER(TRIM({value})) NOT IN ({MISSING_WORDS}))"
