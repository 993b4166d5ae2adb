"""Put an Arrow table into each engine. Every loader returns the gate's `source` for it."""

import math
import sqlite3
from contextlib import closing
from datetime import date, datetime
from decimal import Decimal
from uuid import uuid4

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sqlglot import exp

from pipeline_eval.engines.urls import sqlalchemy_engine

INSTANT, NAIVE, MONEY = pa.timestamp("us", "UTC"), pa.timestamp("us"), pa.decimal128(12, 2)
# The types that columns have in SQL, and the dialects that spell one otherwise.
_SQL_TYPES = {
    pa.string(): "VARCHAR(60)",
    pa.bool_(): "BOOLEAN",
    pa.int64(): "BIGINT",
    pa.int32(): "INTEGER",
    pa.float32(): "REAL",
    pa.float64(): "DOUBLE",
    MONEY: "DECIMAL(12, 2)",
    pa.date32(): "DATE",
    NAIVE: "TIMESTAMP",
    INSTANT: "TIMESTAMPTZ",
}
# Text gets a collation that ignores letter case, where there is one.
_OWN_TYPES = {
    "postgres": {pa.string(): "TEXT COLLATE {schema}loose", pa.float64(): "DOUBLE PRECISION"},
    "redshift": {pa.float64(): "DOUBLE PRECISION"},
    "mysql": {pa.float32(): "FLOAT", NAIVE: "DATETIME(6)", INSTANT: "TIMESTAMP(6) NULL"},
    "trino": {pa.string(): "VARCHAR", NAIVE: "TIMESTAMP(6)", INSTANT: "TIMESTAMP(6) WITH TIME ZONE"},
    "sqlite": {
        pa.string(): "TEXT COLLATE NOCASE", pa.float64(): "REAL", MONEY: "TEXT", NAIVE: "DATETIME", INSTANT: "DATETIME",
    },
    "snowflake": {
        pa.string(): "VARCHAR COLLATE 'en-ci'", pa.float32(): "DOUBLE", NAIVE: "TIMESTAMP_NTZ", INSTANT: "TIMESTAMP_TZ",
    },
    "bigquery": {
        pa.string(): "STRING COLLATE 'und:ci'", pa.int32(): "INT64", pa.float32(): "FLOAT64", pa.float64(): "FLOAT64",
        MONEY: "NUMERIC", NAIVE: "DATETIME", INSTANT: "TIMESTAMP",
    },
    "databricks": {pa.string(): "STRING COLLATE UTF8_LCASE", NAIVE: "TIMESTAMP_NTZ", INSTANT: "TIMESTAMP"},
}  # fmt: skip


def new_name():
    return f"rows_{uuid4().hex[:12]}"


def _place(server):
    return {"url": server} if isinstance(server, str) else dict(server)


def execute(server, *statements):
    """Runs statements on a URL or on a source's server, and gives the rows of the last."""
    place = _place(server)
    with sqlalchemy_engine(place["url"], place.get("connect_args", {})).begin() as connection:
        for statement in statements:
            sql = statement.replace("%", "%%") if connection.dialect.name == "bigquery" else statement
            answer = connection.exec_driver_sql(sql, execution_options={"no_parameters": True})
        return answer.all() if answer.returns_rows else None


def _literal(value, dialect):
    if isinstance(value, float) and not math.isfinite(value):  # MySQL and SQLite store no NaN.
        return "NULL" if dialect in ("mysql", "sqlite") else f"'{Decimal(value)!s}'"
    if isinstance(value, datetime) and dialect == "mysql":
        value = value.replace(tzinfo=None)
    if isinstance(value, str) and dialect == "databricks":  # It would take ${x} for a variable.
        return f"CAST(X'{value.encode().hex()}' AS STRING)"
    return exp.convert(str(value) if isinstance(value, date | Decimal) else value).sql(dialect)


def _statements(name, table, dialect, schema=""):
    types = [(_SQL_TYPES | _OWN_TYPES[dialect])[field.type].format(schema=schema) for field in table.schema]
    names = [exp.to_identifier(column, quoted=True).sql(dialect) for column in table.column_names]
    declared = ", ".join(map(" ".join, zip(names, types, strict=True)))
    cell = "CAST({} AS {})" if dialect in ("trino", "bigquery", "databricks") else "{}"
    types = [kind.removesuffix(" COLLATE 'und:ci'") for kind in types]  # BigQuery's casts take none.
    # Some engines have no 32-bit floats, so they hold what those print as.
    columns = [c.cast("string").cast("double") if c.type == pa.float32() else c for c in table.columns]
    rows = [
        ", ".join(cell.format(_literal(value, dialect), kind) for value, kind in zip(row, types, strict=True))
        for row in zip(*(column.to_pylist() for column in columns), strict=True)
    ]
    if dialect == "databricks":  # Spark would take seconds to write a table.
        yield f"CREATE VIEW {name} ({', '.join(names)}) AS VALUES ({'), ('.join(rows)})"
        return
    yield f"CREATE TABLE {name} ({declared})"
    if rows:
        yield f"INSERT INTO {name} VALUES ({'), ('.join(rows)})"


def _by_sql(server, dialect, table, *first):
    """A server may name a `schema` for the tables."""
    place = _place(server)
    schema = f"{place.pop('schema')}." if "schema" in place else ""
    name = schema + new_name()
    execute(place, *(sql.format(schema=schema) for sql in first), *_statements(name, table, dialect, schema))
    return place | {"table": name}


def _parquet(table, folder):
    pq.write_table(table, path := folder / f"{new_name()}.parquet")
    return path


def duckdb_file(table, folder, fixture):
    with closing(duckdb.connect(folder / "warehouse.duckdb")) as connection:
        connection.from_arrow(table).create(name := new_name())
    return {"path": str(folder / "warehouse.duckdb"), "table": name}


def sqlite(table, folder, fixture):
    with closing(sqlite3.connect(folder / "warehouse.db")) as connection:
        connection.executescript(";".join(_statements(name := new_name(), table, "sqlite")))
    return {"url": f"sqlite:///{folder / 'warehouse.db'}", "table": name}


def postgres(table, folder, fixture):
    loose = "provider = icu, locale = 'und-u-ks-level1', deterministic = false"
    return _by_sql(fixture("postgres"), "postgres", table, f"CREATE COLLATION IF NOT EXISTS {{schema}}loose ({loose})")


def mariadb(table, folder, fixture):
    return _by_sql(fixture("mariadb"), "mysql", table, "SET time_zone = '+00:00'")


def mysql(table, folder, fixture):
    return _by_sql(fixture("mysql"), "mysql", table, "SET time_zone = '+00:00'")


def snowflake(table, folder, fixture):
    return _by_sql(fixture("snowflake"), "snowflake", table)


def bigquery(table, folder, fixture):
    return _by_sql(fixture("bigquery"), "bigquery", table)


def redshift(table, folder, fixture):
    return _by_sql(fixture("redshift"), "redshift", table)


def databricks(table, folder, fixture):
    return _by_sql(fixture("databricks"), "databricks", table)


def trino(table, folder, fixture):
    return _by_sql(fixture("trino"), "trino", table)


def clickhouse(table, folder, fixture):
    """Only a column that holds NULL is nullable. ClickHouse has no times without a zone."""
    url, client = fixture("clickhouse")
    table = table.cast(pa.schema(f.with_nullable(table[f.name].null_count > 0) for f in table.schema))
    client.command(
        f"CREATE TABLE {(name := new_name())} ENGINE = Memory AS SELECT * FROM file('{_parquet(table, folder)}')"
        " SETTINGS schema_inference_make_columns_nullable = 3"
    )
    return {"url": url, "table": name}


def clickhouse_readonly(table, folder, fixture):
    return clickhouse(table, folder, fixture) | {"url": fixture("clickhouse_readonly")}


def spark_frame(table, folder, fixture):
    reader, path = fixture("spark")[0].read, str(_parquet(table, folder))
    schema = reader.parquet(path).schema
    for field in schema:
        if field.dataType.typeName() == "string":
            field.dataType = type(field.dataType)("UTF8_LCASE")
    return reader.schema(schema).parquet(path)


def spark_connect(table, folder, fixture):
    return {"url": fixture("spark")[1], "table": f"parquet.`{_parquet(table, folder)}`"}


def delta(table, folder, fixture):
    """It is overwritten once, so that its folder holds an outdated file."""
    deltalake = pytest.importorskip("deltalake")
    path = folder / new_name()
    for _ in range(2):
        deltalake.write_deltalake(path, table, mode="overwrite")
    return {"path": str(path), "format": "delta"}


def iceberg(table, folder, fixture, warehouse=None, **options):
    catalog = pytest.importorskip("pyiceberg.catalog.sql").SqlCatalog(
        "lake", uri=f"sqlite:///{folder}/catalog.db", warehouse=warehouse or folder.as_uri(), **options
    )
    catalog.create_namespace_if_not_exists("ml")
    stored = catalog.create_table(f"ml.{new_name()}", table.schema)
    stored.append(table)
    stored.overwrite(table)
    return {"path": stored.metadata_location, "format": "iceberg"}


def s3_parquet(table, folder, fixture):
    path, storage = f"s3://lake/{new_name()}", fixture("s3")
    for at, half in enumerate([table[: len(table) // 2], table[len(table) // 2 :]]):
        pl.from_arrow(half).write_parquet(f"{path}/{at}.parquet", storage_options=storage, credential_provider=None)
    return {"path": path, "storage": storage}


DATABASES = [duckdb_file, sqlite, postgres, mariadb, mysql, trino, clickhouse, spark_connect]
STAND_INS = [snowflake, bigquery, redshift, databricks]
ENGINES = [*DATABASES, *STAND_INS, clickhouse_readonly, spark_frame, delta, iceberg, s3_parquet]
_RUNS_ON = {"redshift": "postgres", "databricks": "spark"}


def on(*loaders):
    """Runs a test on these engines. Tests of one server share a process, so that it starts once."""
    servers = [loader.__name__.partition("_")[0] for loader in loaders]
    marks = [pytest.mark.xdist_group(_RUNS_ON.get(server, server)) for server in servers]
    engines = [
        pytest.param(loader, id=loader.__name__, marks=mark) for loader, mark in zip(loaders, marks, strict=True)
    ]
    return pytest.mark.parametrize("engine", engines)
