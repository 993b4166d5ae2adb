"""Put nested rows into each engine, with its own types or as JSON. Every loader returns the gate's `source`."""

import csv
import json
from functools import lru_cache

import duckdb
import polars as pl
import pyarrow as pa
from sqlglot import exp

from tests.engines import loading
from tests.engines.loading import execute, new_name


def _rows(table):
    return table.to_pylist(maps_as_pydicts="strict")


def _as_text(table):
    """With each nested value as JSON, whose letters beyond ASCII are escaped."""
    texts = {
        field.name: pa.array([None if row[field.name] is None else json.dumps(row[field.name]) for row in _rows(table)])
        for field in table.schema
        if pa.types.is_nested(field.type)
    }
    return pa.table({name: texts.get(name, table[name]) for name in table.column_names})


def _converted(source, table, conversion):
    """The source of `_as_text`, with the JSON converted by some SQL."""
    values = [f"{conversion(f)} AS {f.name}" if pa.types.is_nested(f.type) else f.name for f in table.schema]
    return source | {"table": None, "query": f"SELECT {', '.join(values)} FROM {source['table']}"}


def arrow(table, folder, fixture):
    return table


def polars_lazy(table, folder, fixture):
    return pl.from_arrow(table).lazy()


def parquet(table, folder, fixture):
    return str(loading._parquet(table, folder))


def json_lines(table, folder, fixture):
    (path := folder / f"{new_name()}.jsonl").write_text("\n".join(map(json.dumps, _rows(table))))
    return str(path)


def json_in_csv(table, folder, fixture):
    with (path := folder / f"{new_name()}.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([table.column_names, *(row.values() for row in _as_text(table).to_pylist())])
    return str(path)


@lru_cache(1)
def _connection(folder):
    """One for each test, so that its tables can be joined."""
    return duckdb.connect()


def duckdb_connection(table, folder, fixture):
    connection = _connection(folder)
    connection.from_arrow(table).create(name := new_name())
    return {"connection": connection, "table": name}


def sqlite_text(table, folder, fixture):
    return loading.sqlite(_as_text(table), folder, fixture)


def postgres_text(table, folder, fixture):
    return loading.postgres(_as_text(table), folder, fixture)


def postgres_jsonb(table, folder, fixture):
    return _converted(postgres_text(table, folder, fixture), table, lambda field: f"{field.name}::JSONB")


def postgres_arrays(table, folder, fixture):
    """Whatever is no list of plain values is `json`."""
    arrays = {pa.list_(pa.float64()): "FLOAT8", pa.list_(pa.string()): "TEXT", pa.list_(pa.int64()): "BIGINT"}

    def conversion(field):
        if field.type not in arrays:
            return f"{field.name}::JSON"
        items = f"SELECT JSON_ARRAY_ELEMENTS_TEXT({field.name}::JSON)::{arrays[field.type]}"
        return f"CASE WHEN {field.name} IS NOT NULL THEN ARRAY({items}) END"

    return _converted(postgres_text(table, folder, fixture), table, conversion)


def mariadb_json(table, folder, fixture):
    return _with_json_columns(fixture("mariadb"), table)


def mysql_json(table, folder, fixture):
    return _with_json_columns(fixture("mysql"), table)


def _with_json_columns(url, table):
    name, texts = new_name(), _as_text(table)
    kinds = {pa.string(): "TEXT", pa.int64(): "BIGINT"}
    columns = ", ".join(f"{field.name} {kinds.get(field.type, 'JSON')}" for field in table.schema)
    rows = exp.values([tuple(row.values()) for row in texts.to_pylist()]).expressions
    values = ", ".join(row.sql("mysql") for row in rows)
    execute(url, f"CREATE TABLE {name} ({columns})", f"INSERT INTO {name} VALUES {values}")
    return {"url": url, "table": name}


def trino_text(table, folder, fixture):
    return loading.trino(_as_text(table), folder, fixture)


def trino_typed(table, folder, fixture):
    types = duckdb.connect().from_arrow(table).types
    names = {
        name: exp.DataType.build(str(kind), "duckdb").sql("trino")
        for name, kind in zip(table.column_names, types, strict=True)
    }
    source = trino_text(table, folder, fixture)
    return _converted(source, table, lambda field: f"CAST(JSON_PARSE({field.name}) AS {names[field.name]})")


def clickhouse_text(table, folder, fixture):
    return loading.clickhouse(_as_text(table), folder, fixture)


def bigquery_json(table, folder, fixture):
    source = loading.bigquery(_as_text(table), folder, fixture)
    return _converted(source, table, lambda field: f"PARSE_JSON({field.name})")


def spark_variant(table, folder, fixture):
    source = loading.spark_connect(_as_text(table), folder, fixture)
    return _converted(source, table, lambda field: f"PARSE_JSON({field.name})")


def spark_text(table, folder, fixture):
    return loading.spark_frame(_as_text(table), folder, fixture)


TYPED = [arrow, polars_lazy, parquet, duckdb_connection, trino_typed, loading.clickhouse, loading.spark_connect]
AS_JSON = [json_lines, json_in_csv, sqlite_text, postgres_jsonb, mariadb_json, trino_text, clickhouse_text, spark_text]
AS_JSON += [mysql_json, bigquery_json]
NESTED = [*TYPED, *AS_JSON, postgres_arrays, spark_variant]
