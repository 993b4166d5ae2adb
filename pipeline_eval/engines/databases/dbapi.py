"""A database behind a DB-API driver, reached by a SQLAlchemy URL or by the caller's own connection."""

from contextlib import closing
from typing import Any, NamedTuple

from pipeline_eval.engines.base import Row
from pipeline_eval.engines.databases.remote import Remote
from pipeline_eval.engines.errors import parse_url, refuse_other_driver
from pipeline_eval.engines.registry import packages_of


class _SessionSql(NamedTuple):
    """The statements that steer a session, where the database has them."""

    read_only: str = ""  # For one transaction.
    zone: tuple[str, ...] = ()  # To read the time zone, and to set it.
    kill: tuple[str, ...] = ()  # To read the session's number, and to stop its query from another session.


_POSTGRES_ZONE = ("SHOW timezone", "SET timezone TO {}")
_STANDARD_ZONE = ("SELECT current_timezone()", "SET TIME ZONE {}")
_SESSIONS = {
    "duckdb": _SessionSql(zone=("SELECT current_setting('TimeZone')", "SET TimeZone = {}")),
    "postgres": _SessionSql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY", _POSTGRES_ZONE),
    "redshift": _SessionSql(zone=_POSTGRES_ZONE, kill=("SELECT pg_backend_pid()", "SELECT pg_cancel_backend({})")),
    "mysql": _SessionSql(
        "START TRANSACTION READ ONLY",
        ("SELECT @@session.time_zone", "SET time_zone = {}"),
        ("SELECT CONNECTION_ID()", "KILL QUERY {}"),
    ),
    "trino": _SessionSql(zone=_STANDARD_ZONE),
    "databricks": _SessionSql(zone=_STANDARD_ZONE),
    "snowflake": _SessionSql(
        zone=("SHOW PARAMETERS LIKE 'TIMEZONE'", "ALTER SESSION SET TIMEZONE = {}"),
        kill=("SELECT CURRENT_SESSION()", "SELECT SYSTEM$CANCEL_ALL_QUERIES({})"),
    ),
}


class Database(Remote):
    raw: Any = None  # The driver's own connection.
    cursor: Any = None
    _pool: Any = None  # A SQLAlchemy engine, which can open a second connection.
    _kill = ""

    @property
    def zone(self) -> str:
        """The session's time zone, in which the user's SQL is read."""
        return str(self.request.window.zone)

    def connect(self) -> None:
        own_transaction = self._reach()
        self.cursor = self.new_cursor()
        session = _SESSIONS.get(self.dialect.name, _SessionSql())
        if own_transaction and session.read_only:
            self._prepare(session.read_only)
        if session.zone:
            read, write = session.zone
            before = self.rows(read)[0][:2][-1]  # Snowflake gives the parameter's name first.
            self._prepare(write.format(self.dialect.literal(self.zone)))
            self.cleanup.callback(self.rows, write.format(self.dialect.literal(before)))
        if session.kill and self._pool:
            read, kill = session.kill
            self._kill = kill.format(int(self.rows(read)[0][0]))

    def _reach(self) -> bool:
        """Get the driver's connection. True unless the caller may have a transaction open on it."""
        source = self.request.source
        given = _engine(source.url) if source.url else source.connection
        if "sqlalchemy" not in packages_of(given):
            self.raw = given
            return False
        self._pool = given.engine
        connection = self.cleanup.enter_context(given.connect()) if given is self._pool else given
        self.raw = connection.connection.dbapi_connection
        if connection.in_transaction():
            return False
        self.cleanup.callback(connection.begin().rollback)
        return True

    def new_cursor(self) -> Any:
        return self.cleanup.enter_context(closing(self.raw.cursor()))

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
            with self._pool.connect() as other:
                other.exec_driver_sql(self._kill)
        elif hasattr(self.cursor, "cancel"):
            self.cursor.cancel()
        else:  # psycopg's plain `cancel` keeps other threads waiting.
            getattr(self.raw, "cancel_safe", self.raw.cancel)()


def _engine(url: str) -> Any:
    from sqlalchemy import NullPool, create_engine
    from sqlalchemy.exc import NoSuchModuleError

    parsed = parse_url(url)
    try:
        return create_engine(parsed, poolclass=NullPool)
    except (ImportError, NoSuchModuleError) as error:
        refuse_other_driver(parsed)
        raise ImportError(error) from None
