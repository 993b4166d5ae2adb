"""Declare each kind of engine: how its SQL differs, how a source names it, and which class runs it."""

from collections.abc import Mapping
from typing import NamedTuple

from pipeline_eval.errors import GateError, nearest
from pipeline_eval.query import dialects
from pipeline_eval.query.dialects import DUCKDB, Dialect


class SessionSql(NamedTuple):
    """The statements that steer a session, where the database has them."""

    read_only: str = ""  # For one transaction.
    zone: tuple[str, ...] = ()  # To read the time zone, and to set it.
    kill: tuple[str, ...] = ()  # To read the session's number, and to stop its query from another session.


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


_POSTGRES_ZONE = ("SHOW timezone", "SET timezone TO {}")
_STANDARD_ZONE = ("SELECT current_timezone()", "SET TIME ZONE {}")

# It reads whatever is not in a database server, a SQLite file or the caller's connection.
EMBEDDED = EngineSpec(DUCKDB, "pipeline_eval.engines.embedded.engine:Embedded")

ENGINES = [
    EngineSpec(
        DUCKDB,
        "pipeline_eval.engines.databases.duck:DuckDB",
        session=SessionSql(zone=("SELECT current_setting('TimeZone')", "SET TimeZone = {}")),
    ),
    EngineSpec(
        dialects.SQLITE,
        "pipeline_eval.engines.databases.sqlite:SQLite",
        packages=("sqlite3",),
    ),
    EngineSpec(
        dialects.POSTGRES,
        aliases=("postgresql",),
        packages=("psycopg", "psycopg2"),
        default_drivers={"postgres": "postgresql+psycopg", "postgresql": "postgresql+psycopg"},
        session=SessionSql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY", _POSTGRES_ZONE),
    ),
    EngineSpec(
        dialects.MYSQL,
        "pipeline_eval.engines.databases.quirks:MySQL",
        aliases=("mariadb",),
        packages=("pymysql", "MySQLdb"),
        default_drivers={"mysql": "mysql+pymysql", "mariadb": "mariadb+pymysql"},
        session=SessionSql(
            "START TRANSACTION READ ONLY",
            zone=("SELECT @@session.time_zone", "SET time_zone = {}"),
            kill=("SELECT CONNECTION_ID()", "KILL QUERY {}"),
        ),
    ),
    EngineSpec(
        dialects.TRINO,
        session=SessionSql(zone=_STANDARD_ZONE),
    ),
    EngineSpec(
        dialects.CLICKHOUSE,
        "pipeline_eval.engines.databases.clickhouse:ClickHouse",
        schemes=("clickhousedb", "clickhouses", "chdb"),
        packages=("clickhouse_connect", "chdb"),
    ),
    EngineSpec(dialects.SPARK, "pipeline_eval.engines.databases.spark:Spark", schemes=("sc",), packages=("pyspark",)),
    EngineSpec(
        dialects.SNOWFLAKE,
        session=SessionSql(
            zone=("SHOW PARAMETERS LIKE 'TIMEZONE'", "ALTER SESSION SET TIMEZONE = {}"),
            kill=("SELECT CURRENT_SESSION()", "SELECT SYSTEM$CANCEL_ALL_QUERIES({})"),
        ),
    ),
    EngineSpec(
        dialects.BIGQUERY,
        "pipeline_eval.engines.databases.quirks:BigQuery",
        packages=("google",),
    ),
    EngineSpec(
        dialects.DATABRICKS,
        "pipeline_eval.engines.databases.quirks:Databricks",
        session=SessionSql(zone=_STANDARD_ZONE),
    ),
    EngineSpec(
        dialects.REDSHIFT,
        packages=("redshift_connector",),
        default_drivers={"redshift": "redshift+redshift_connector"},
        session=SessionSql(zone=_POSTGRES_ZONE, kill=("SELECT pg_backend_pid()", "SELECT pg_cancel_backend({})")),
    ),
]


def engines_by_dialect() -> dict[str, EngineSpec]:
    aliases = {alias: spec for spec in ENGINES for alias in spec.aliases}
    return {spec.dialect.name: spec for spec in ENGINES} | aliases


def engines_by_any_name() -> dict[str, EngineSpec]:
    """Each engine under its dialect's names, its URL schemes and its drivers' packages."""
    return engines_by_dialect() | {name: spec for spec in ENGINES for name in (*spec.schemes, *spec.packages)}


def default_drivers() -> dict[str, str]:
    return {scheme: driver for spec in ENGINES for scheme, driver in spec.default_drivers.items()}


def engine_of_dialect(name: str) -> EngineSpec:
    if spec := engines_by_dialect().get(name.lower()):
        return spec
    raise GateError(f"There is no dialect {name!r}. {nearest(name, engines_by_dialect())}")
