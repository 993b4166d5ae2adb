"""Which engine a source lives in."""

from contextlib import suppress
from pathlib import Path

from pipeline_eval.errors import GateError, nearest
from pipeline_eval.query.dialects import DIALECTS
from pipeline_eval.query.request import Source

EMBEDDED = "embedded"
# URL schemes and drivers' packages that are not named as their dialect is.
_NAMES = {name: dialect.name for name, dialect in DIALECTS.items()} | {
    **dict.fromkeys(("psycopg", "psycopg2"), "postgres"),
    **dict.fromkeys(("pymysql", "MySQLdb"), "mysql"),
    **dict.fromkeys(("clickhousedb", "clickhouses", "clickhouse_connect", "chdb"), "clickhouse"),
    **dict.fromkeys(("sc", "pyspark"), "spark"),
    "sqlite3": "sqlite",
    "google": "bigquery",
    "redshift_connector": "redshift",
}


def home_of(source: Source) -> str:
    """The name of a dialect, or EMBEDDED for what embedded DuckDB reads."""
    if source.connection is not None:
        return _of_connection(source.connection)
    if source.url is None:
        return "spark" if "pyspark" in packages_of(source.frame) else EMBEDDED
    home = _named(source.url.partition("://")[0].partition("+")[0].lower())
    return EMBEDDED if home == "duckdb" or (home == "sqlite" and _is_duckdb(database_file(source))) else home


def packages_of(thing: object) -> list[str]:
    return [kind.__module__.partition(".")[0].strip("_") for kind in type(thing).__mro__]


def database_file(source: Source) -> Path:
    """The file of a SQLite or DuckDB URL."""
    name = str(source.url).partition("://")[2].removeprefix("/").partition("?")[0]
    return (source.folder / Path(name).expanduser()).absolute()


def _is_duckdb(path: Path) -> bool:
    """Both SQLite and DuckDB files are named *.db."""
    with suppress(OSError), path.open("rb") as file:
        return file.read(12)[8:] == b"DUCK"
    return False


def _of_connection(connection: object) -> str:
    packages = packages_of(connection)
    if "sqlalchemy" in packages and (dialect := getattr(connection, "dialect", None)):
        return _named(dialect.name)
    if known := [_NAMES[package] for package in packages if package in _NAMES]:
        return known[0]
    raise GateError(
        f"A {type(connection).__name__} is no connection. With `table` or `query`, give a SQLAlchemy engine or"
        " connection, a driver's own connection, or a Spark session."
    )


def _named(name: str) -> str:
    if name not in _NAMES:
        raise GateError(f"Databases of the kind {name!r} are not supported. {nearest(name, DIALECTS)}")
    return _NAMES[name]
