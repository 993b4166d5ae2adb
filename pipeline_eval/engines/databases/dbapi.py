"""Run queries through a DB-API driver, reached by a SQLAlchemy URL or by the caller's connection."""

from contextlib import closing
from typing import Any

from pipeline_eval.engines.base import Row
from pipeline_eval.engines.databases.remote import RemoteEngine, Types
from pipeline_eval.engines.libraries import packages_of
from pipeline_eval.engines.statements import logged
from pipeline_eval.engines.urls import sqlalchemy_engine

_NO_TAG = ("", "default", "unset")  # Redshift has the last two.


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
            self.set_up(statements.read_only)
        if statements.zone:
            read, write = statements.zone
            before = self._setting(read)
            self.set_up(write.format(self.dialect.literal(self.zone)))
            self.on_session_end.callback(self.steer, write.format(self.dialect.literal(before)))
        if statements.tag:
            read, write = statements.tag
            if (before := self._setting(read)) in _NO_TAG:  # The user's own tag may choose a queue or a budget.
                self.steer(write.format(self.dialect.literal(self.options.sender.tag)))
                self.on_session_end.callback(self.steer, write.format(self.dialect.literal(before)))
        if statements.row_cap:
            read, write = statements.row_cap
            if before := int(self._setting(read)):
                self.set_up(write.format(0))
                self.on_session_end.callback(self.steer, write.format(before))
        if statements.kill and self._wrapper:
            read, kill = statements.kill
            self._kill = kill.format(int(self._setting(read)))

    def new_cursor(self) -> Any:
        return self.on_session_end.enter_context(closing(self.raw.cursor()))

    def steer(self, statement: str) -> list[Row]:
        """Send a statement about the session."""
        with logged(statement, self.options.sender):
            return self.rows(statement)

    def set_up(self, statement: str) -> None:
        """Send a statement that the queries rely on."""
        self.steer(statement)
        self.setup.append(statement)

    def _setting(self, read: str) -> Any:
        return self.steer(read)[0][:2][-1]  # Snowflake gives the parameter's name first.

    def execute(self, sql: str) -> None:
        self.cursor.execute(sql)

    def rows(self, sql: str) -> list[Row]:
        self.execute(sql)
        rows = self.cursor.fetchall() if self.cursor.description else []
        return [tuple(row.values() if isinstance(row, dict) else row) for row in rows]

    def describe(self, query: str) -> Types:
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
