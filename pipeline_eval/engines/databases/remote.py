"""Give every database its retries, its timeout, cancelling, and errors in the product's terms."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import ExitStack
from threading import Thread
from typing import Any, TypeVar

from pipeline_eval.engines.base import BATCH, ColumnRef, ColumnRequest, Engine, Row
from pipeline_eval.engines.causes import Stage
from pipeline_eval.engines.errors import attribute_to_source, retry
from pipeline_eval.engines.libraries import requires_extra
from pipeline_eval.engines.statements import logged
from pipeline_eval.errors import ConnectionLost
from pipeline_eval.query.request import Source
from pipeline_eval.query.shapes import Shape, parse_shape
from pipeline_eval.query.table import Column, Table

T = TypeVar("T")
Types = list[tuple[str, object]]  # The name and the type of each column of a query.

_GRACE = 5.0  # Seconds that a cancelled query gets to stop.


class RemoteEngine(Engine):
    """An engine behind a driver. A subclass says how to connect, and how to describe, run and cancel a query."""

    _stuck = False  # Whether the driver is still busy with a query that was cancelled.

    @abstractmethod
    def describe(self, query: str) -> Types:
        """The name and type of each column of a query that has no rows."""

    @abstractmethod
    def rows(self, sql: str) -> list[Row]:
        """The whole answer to a statement."""

    @abstractmethod
    def cancel(self) -> None:
        """Stop the running query. It is called from another thread."""

    def open(self, source: Source, needs: ColumnRequest) -> Table:
        sql = str(self._guarded(lambda: self.relation(source), "describing", source))
        types = self.probe(f"SELECT * FROM {sql}", source)
        columns = [Column(name, self.dialect.kind(code)) for name, code in types]
        return Table(sql, columns, "The query" if source.query else source.table or "The frame")

    def probe(self, select: str, source: Source, condition: str = "1 = 0") -> Types:
        """The columns of a SELECT. No row is read, so the engine's own words about a mistake can be shown."""
        empty = f"{select} WHERE {condition} LIMIT 0 {self.dialect.suffix}"
        with logged(empty, self.options.sender):
            return self._guarded(lambda: self.describe(empty), "describing", source)

    def shape(self, ref: ColumnRef) -> Shape:
        if not (self.dialect.nested and self.dialect.nested.typed):
            return super().shape(ref)
        return parse_shape(str(self.type_of(ref)), self.dialect.name, self.dialect.kind)

    def type_of(self, ref: ColumnRef) -> Any:
        """A column's type, as `describe` gives it."""
        return self.probe(f"SELECT {ref.sql} AS pe_value FROM {ref.relation}", ref.source)[0][1]

    def fetch(self, sql: str) -> Iterator[Sequence[Row]]:
        with logged(sql, self.options.sender):
            rows = self._guarded(lambda: self.rows(sql), "reading")
        return (rows[at : at + BATCH] for at in range(0, len(rows), BATCH))

    def try_filter(self, table: Table, condition: str) -> None:
        self.probe(f"SELECT 1 AS pe_one FROM {table.sql}", self.options.source, f"1 = 0 AND {condition}")

    def close(self) -> None:
        self._connected = False
        self.on_close.push(self.on_session_end.pop_all())
        self._undo(self.on_close)

    def within(self, seconds: float, work: Callable[[], T]) -> T:
        """The work runs in a thread, since a driver that waits for its server may notice neither time nor signals."""
        task: Future[T] = Future()
        try:
            _in_background(work, task)  # The query may be running, and interrupted, before this returns.
            if not wait([task], seconds).done:
                raise self.options.timed_out()
        except BaseException:
            self._stuck = True
            _in_background(self.cancel, Future())
            self._stuck = not wait([task], _GRACE).done
            raise
        return task.result()

    def _begin_session(self) -> None:
        if self._stuck:
            raise ConnectionLost(f"{self.options.source} is still busy with a query that was cancelled. Connect again.")
        begin = super()._begin_session

        def attempt() -> None:
            try:
                self._guarded(requires_extra(self.dialect.name)(begin), "connecting")
            except BaseException:
                self.close()
                raise

        retry(attempt)

    def _end_session(self) -> None:
        """A connection that cannot be put back as it was is closed, so that the next gate gets a new one."""
        if self._stuck or not self._undo(self.on_session_end):
            self.close()

    def _undo(self, steps: ExitStack) -> bool:
        """Whether the steps could be taken. A lost connection fails them, and a stuck one must not be waited for."""
        undo = steps.pop_all().close
        if self._stuck:
            _in_background(undo, Future())
            return False
        try:
            self.within(_GRACE, undo)
        except Exception:
            return False
        return True

    def _guarded(self, work: Callable[[], T], stage: Stage, source: Source | None = None) -> T:
        with attribute_to_source(source or self.options.source, stage):
            return self.within(self.options.timeout, work)


def _in_background(work: Callable[[], T], task: Future[T]) -> None:
    """Unlike an executor's thread, this one does not keep the process from ending."""

    def run() -> None:
        try:
            task.set_result(work())
        except BaseException as error:
            task.set_exception(error)

    Thread(target=run, daemon=True).start()
