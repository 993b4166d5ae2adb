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
import sqlalchemy as sa
from sqlglot import exp

INSTANT, NAIVE, MONEY = pa.timestamp("us", "UTC"), pa.timestamp("us"), pa.decimal128(12, 2)
# Text gets a collation that ignores letter case, where there is one.
_SQL_TYPES = {
    #              postgres, mysql, trino, sqlite
    pa.string(): ("TEXT COLLATE loose", "VARCHAR(60)", "VARCHAR", "TEXT COLLATE NOCASE"),
    pa.bool_(): ("BOOLEAN",) * 4,
    pa.int64(): ("BIGINT",) * 4,
    pa.int32(): ("INTEGER",) * 4,
    pa.float32(): ("REAL", "FLOAT", "REAL", "REAL"),
    pa.float64(): ("DOUBLE PRECISION", "DOUBLE", "DOUBLE", "REAL"),
    MONEY: ("DECIMAL(12, 2)",) * 3 + ("TEXT",),
    pa.date32(): ("DATE",) * 4,
    NAIVE: ("TIMESTAMP", "DATETIME(6)", "TIMESTAMP(6)", "DATETIME"),
    INSTANT: ("TIMESTAMPTZ", "TIMESTAMP(6) NULL", "TIMESTAMP(6) WITH TIME ZONE", "DATETIME"),
}


def new_name():
    return f"rows_{uuid4().hex[:12]}"


def execute(url, *statements):
    """Runs statements, and gives the rows of the last."""
    with sa.create_engine(url, poolclass=sa.NullPool).begin() as connection:
        for statement in statements:
            answer = connection.exec_driver_sql(statement, execution_options={"no_parameters": True})
        return answer.all() if answer.returns_rows else None


def _literal(value, dialect):
    if isinstance(value, float) and not math.isfinite(value):  # MySQL and SQLite store no NaN.
        return "NULL" if dialect in ("mysql", "sqlite") else f"'{Decimal(value)!s}'"
    if isinstance(value, datetime) and dialect == "mysql":
        value = value.replace(tzinfo=None)
    return exp.convert(str(value) if isinstance(value, date | Decimal) else value).sql(dialect)


def _statements(name, table, dialect):
    at = ["postgres", "mysql", "trino", "sqlite"].index(dialect)
    types = [_SQL_TYPES[field.type][at] for field in table.schema]
    names = [exp.to_identifier(column, quoted=True).sql(dialect) for column in table.column_names]
    yield f"CREATE TABLE {name} ({', '.join(map(' '.join, zip(names, types, strict=True)))})"
    cell = "CAST({} AS {})" if dialect == "trino" else "{}"
    # SQLite has no 32-bit floats, so it holds what they print as.
    columns = [c.cast("string").cast("double") if c.type == pa.float32() else c for c in table.columns]
    rows = [
        ", ".join(cell.format(_literal(value, dialect), kind) for value, kind in zip(row, types, strict=True))
        for row in zip(*(column.to_pylist() for column in columns), strict=True)
    ]
    if rows:
        yield f"INSERT INTO {name} VALUES ({'), ('.join(rows)})"


def _by_sql(url, dialect, table, *first):
    name = new_name()
    execute(url, *first, *_statements(name, table, dialect))
    return {"url": url, "table": name}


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
    loose = "CREATE COLLATION IF NOT EXISTS loose (provider = icu, locale = 'und-u-ks-level1', deterministic = false)"
    return _by_sql(fixture("postgres"), "postgres", table, loose)


def mariadb(table, folder, fixture):
    return _by_sql(fixture("mariadb"), "mysql", table, "SET time_zone = '+00:00'")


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


DATABASES = [duckdb_file, sqlite, postgres, mariadb, trino, clickhouse, spark_connect]
ENGINES = [*DATABASES, spark_frame, delta, iceberg, s3_parquet]


def on(*loaders):
    """Runs a test on these engines. Tests of one server share a process, so that it starts once."""
    marks = [pytest.mark.xdist_group(loader.__name__.partition("_")[0]) for loader in loaders]
    engines = [
        pytest.param(loader, id=loader.__name__, marks=mark) for loader, mark in zip(loaders, marks, strict=True)
    ]
    return pytest.mark.parametrize("engine", engines)
