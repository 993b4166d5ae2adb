"""What all databases share: retries, the timeout, cancelling, and errors in the product's terms."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import ExitStack, suppress
from threading import Thread
from typing import TypeVar

from pipeline_eval.engines.base import BATCH, ColumnRequest, Engine, Row
from pipeline_eval.engines.causes import Stage
from pipeline_eval.engines.errors import failure, requires_extra, retry
from pipeline_eval.errors import PipelineEvalError
from pipeline_eval.query.dialects import find_dialect
from pipeline_eval.query.request import Request, Source
from pipeline_eval.query.table import Column, Table

T = TypeVar("T")

_GRACE = 5.0  # Seconds that a cancelled query gets to stop.


class Remote(Engine):
    def __init__(self, request: Request, dialect: str) -> None:
        super().__init__(request)
        self.dialect = find_dialect(dialect)
        self.cleanup = ExitStack()
        self._stuck = False
        self._stage: Stage = "reading"  # Of what `fetch` sends.
        retry(self._attempt)

    @abstractmethod
    def connect(self) -> None:
        """Reach the database and prepare the session. What undoes that goes into `cleanup`."""

    @abstractmethod
    def describe(self, query: str) -> list[tuple[str, object]]:
        """The name and type of each column of a query that has no rows."""

    @abstractmethod
    def rows(self, sql: str) -> list[Row]:
        """The whole answer to a statement."""

    @abstractmethod
    def cancel(self) -> None:
        """Stop the running query. It is called from another thread."""

    def open(self, source: Source, wanted: ColumnRequest) -> Table:
        sql = str(self._guarded(lambda: self.relation(source), "describing", source))
        empty = f"SELECT * FROM {sql} WHERE 1 = 0 LIMIT 0 {self.dialect.suffix}"
        types = self._guarded(lambda: self.describe(empty), "describing", source)
        columns = [Column(name, self.dialect.kind(code)) for name, code in types]
        return Table(sql, columns, "The query" if source.query else source.table or "The frame")

    def fetch(self, sql: str) -> Iterator[Sequence[Row]]:
        rows = self._guarded(lambda: self.rows(sql), self._stage)
        return (rows[at : at + BATCH] for at in range(0, len(rows), BATCH))

    def try_filter(self, table: Table, condition: str) -> None:
        """No row is read, so the engine's own words about a mistake can be shown."""
        self._stage = "describing"
        try:
            super().try_filter(table, condition)
        finally:
            self._stage = "reading"

    def close(self) -> None:
        """A connection that is lost cannot be tidied, and one that does not answer must not be waited for."""
        undo = self.cleanup.pop_all().close
        with suppress(Exception):
            if self._stuck:
                _in_background(undo, Future())
            else:
                self.within(_GRACE, undo)

    def within(self, seconds: float, work: Callable[[], T]) -> T:
        """The work runs in a thread, since a driver that waits for its server may notice neither time nor signals."""
        task: Future[T] = Future()
        try:
            _in_background(work, task)  # The query may be running, and interrupted, before this returns.
            if not wait([task], seconds).done:
                raise self.timed_out()
        except BaseException:
            self._stuck = True
            _in_background(self.cancel, Future())
            self._stuck = not wait([task], _GRACE).done
            raise
        return task.result()

    def _attempt(self) -> None:
        def connect() -> None:
            with requires_extra(self.dialect.name):
                self.connect()

        self.setup.clear()
        try:
            self._guarded(connect, "reaching")
        except BaseException:
            self.close()
            raise

    def _guarded(self, work: Callable[[], T], stage: Stage, source: Source | None = None) -> T:
        try:
            return self.within(self.request.timeout, work)
        except PipelineEvalError:
            raise
        except Exception as error:  # Drivers share no base class.
            raise failure(source or self.request.source, error, stage) from None


def _in_background(work: Callable[[], T], task: Future[T]) -> None:
    """Unlike an executor's thread, this one does not keep the process from ending."""

    def run() -> None:
        try:
            task.set_result(work())
        except BaseException as error:
            task.set_exception(error)

    Thread(target=run, daemon=True).start()
