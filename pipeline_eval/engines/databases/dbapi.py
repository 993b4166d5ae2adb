"""Run queries through a DB-API driver, reached by a SQLAlchemy URL or by the caller's connection."""

from contextlib import closing
from typing import Any

from pipeline_eval.engines.base import Row
from pipeline_eval.engines.databases.remote import RemoteEngine
from pipeline_eval.engines.libraries import packages_of
from pipeline_eval.engines.urls import sqlalchemy_engine


class Database(RemoteEngine):
    """The engine for any database whose driver follows DB-API."""

    raw: Any = None  # The driver's connection.
    cursor: Any = None
    _wrapper: Any = None  # SQLAlchemy's connection around `raw`, if there is one.
    _kill = ""

    @property
    def zone(self) -> str:
        """The session's time zone, in which the user's SQL is read."""
        return str(self.options.zone)

    def connect(self) -> None:
        source = self.sources[0]
        self.raw = given = sqlalchemy_engine(source.url, source.connect_args) if source.url else source.connection
        if "sqlalchemy" in packages_of(given):
            self._wrapper = self.on_close.enter_context(given.connect()) if given is given.engine else given
            self.raw = self._wrapper.connection.dbapi_connection

    def prepare_session(self) -> None:
        statements = self.spec.session
        # A transaction that the caller may have open is read as it stands.
        if new_transaction := self._wrapper and not self._wrapper.in_transaction():
            self.on_session_end.callback(self._wrapper.begin().rollback)
        self.cursor = self.new_cursor()
        if new_transaction and statements.read_only:
            self._prepare(statements.read_only)
        if statements.zone:
            read, write = statements.zone
            before = self.rows(read)[0][:2][-1]  # Snowflake gives the parameter's name first.
            self._prepare(write.format(self.dialect.literal(self.zone)))
            self.on_session_end.callback(self.rows, write.format(self.dialect.literal(before)))
        if statements.kill and self._wrapper:
            read, kill = statements.kill
            self._kill = kill.format(int(self.rows(read)[0][0]))

    def new_cursor(self) -> Any:
        return self.on_session_end.enter_context(closing(self.raw.cursor()))

    def _prepare(self, statement: str) -> None:
        self.rows(statement)
        self.setup.append(statement)

    def execute(self, sql: str) -> None:
        self.cursor.execute(sql)

    def rows(self, sql: str) -> list[Row]:
        self.execute(sql)
        rows = self.cursor.fetchall() if self.cursor.description else []
        return [tuple(row.values() if isinstance(row, dict) else row) for row in rows]

    def describe(self, query: str) -> list[tuple[str, object]]:
        self.execute(query)
        self.cursor.fetchall()
        return [(column[0], column[1]) for column in self.cursor.description]

    def cancel(self) -> None:
        if self._kill:
            with self._wrapper.engine.connect() as other:
                other.exec_driver_sql(self._kill)
        elif hasattr(self.cursor, "cancel"):
            self.cursor.cancel()
        else:  # psycopg's plain `cancel` keeps other threads waiting.
            getattr(self.raw, "cancel_safe", self.raw.cancel)()
