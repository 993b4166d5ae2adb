"""Lets the gates of one command take turns on their connections to a database."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from threading import Lock, Thread
from typing import Any

from pipeline_eval.engines.base import Engine
from pipeline_eval.engines.connect import connect
from pipeline_eval.engines.databases.remote import RemoteEngine
from pipeline_eval.engines.databases.sqlite import SQLite
from pipeline_eval.engines.registry import SPARK
from pipeline_eval.errors import INTERRUPTED, PipelineEvalError
from pipeline_eval.paths import database_in
from pipeline_eval.query.request import Request, Source


def can_run_beside_others(source: Source | None) -> bool:
    """Whether a database does a gate's work, on a connection that no other gate is using.

    Embedded DuckDB takes every core and a share of the memory for one gate. A caller's connection and a Spark session
    hold one gate's time zone at a time. A SQLite connection belongs to the thread that opened it.
    """
    with suppress(Exception):  # The gate's own run reports it.
        engine = connect(source) if source and source.url else None
        return isinstance(engine, RemoteEngine) and engine.spec is not SPARK and not isinstance(engine, SQLite)
    return False


class Connections:
    """The engines that are connected by a URL. Each serves one gate at a time, and then the next, unless it failed."""

    def __init__(self) -> None:
        self._lock, self._closed = Lock(), False
        self._idle: list[RemoteEngine] = []
        self._busy: list[RemoteEngine] = []

    @contextmanager
    def engine_for(self, request: Request) -> Iterator[Engine]:
        new = connect(*request.sources)
        if not (isinstance(new, RemoteEngine) and request.source.url):
            with closing(new):
                yield new
            return
        with self._lock:
            if self._closed:
                raise PipelineEvalError(INTERRUPTED)
            engine = next((idle for idle in self._idle if _way_in(idle) == _way_in(new)), new)
            self._idle = [idle for idle in self._idle if idle is not engine]
            self._busy.append(engine)
        try:
            yield engine
        except BaseException:  # It may still be busy with a query that could not be stopped.
            engine.close()
            raise
        else:
            with self._lock:
                self._idle.append(engine)
        finally:
            with self._lock:
                self._busy.remove(engine)
            if self._closed:
                self.close()

    def close(self) -> None:
        """Close the idle connections, and ask the servers to stop what runs on the others. It does not wait."""
        with self._lock:
            idle, self._idle, self._closed = self._idle, [], True
            busy = list(self._busy)
        for engine in busy:
            Thread(target=_cancel, args=[engine], daemon=True).start()
        for engine in idle:
            engine.close()


def _way_in(engine: Engine) -> dict[str, Any]:
    """All that an engine's source says, but for which rows to read. Only a database file depends on the folder."""
    source = engine.sources[0]
    ignored = ("table", "query") if database_in(source.url or "") else ("table", "query", "folder")
    return {key: value for key, value in vars(source).items() if key not in ignored}


def _cancel(engine: RemoteEngine) -> None:
    with suppress(Exception):  # It may be between two statements, or not yet connected.
        engine.cancel()
