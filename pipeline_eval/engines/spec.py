"""What is declared of a kind of engine. `registry.py` has the declarations of the databases."""

from collections.abc import Mapping
from typing import NamedTuple

from pipeline_eval.query import dialects
from pipeline_eval.query.dialects import Dialect


class SessionSql(NamedTuple):
    """The statements that steer a session, where the database has them."""

    read_only: str = ""  # For one transaction.
    zone: tuple[str, ...] = ()  # To read the time zone, and to set it.
    kill: tuple[str, ...] = ()  # To read the session's number, and to stop its query from another session.
    tag: tuple[str, ...] = ()  # To read the tag that the session's queries get, and to set it.
    row_cap: tuple[str, ...] = ()  # To read after how many rows an answer is cut off in silence, and to set that.


class EngineSpec(NamedTuple):
    """One kind of engine. Its dialect's name is also a URL scheme, and the name of the extra that installs it."""

    dialect: Dialect
    # By name, so that it is imported only when it is chosen.
    engine_class: str = "pipeline_eval.engines.databases.dbapi:Database"
    aliases: tuple[str, ...] = ()  # Other names of the dialect, which are URL schemes too.
    schemes: tuple[str, ...] = ()  # Further URL schemes.
    packages: tuple[str, ...] = ()  # Those of its drivers' connections, unless they are named as the dialect is.
    default_drivers: Mapping[str, str] = {}  # By scheme, the scheme with the SQLAlchemy driver that the extra installs.
    session: SessionSql = SessionSql()
    connect_args: Mapping[str, object] = {}  # For its driver, unless the user gives others of the same names.


# It reads whatever is not in a database server, a SQLite file or the caller's connection.
EMBEDDED = EngineSpec(dialects.DUCKDB, "pipeline_eval.engines.embedded.engine:Embedded")
