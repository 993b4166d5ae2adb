"""Write the benchmark's data into the working folder. `data.py NAME…` makes those that are not there yet."""

import os
import sys
from pathlib import Path

import duckdb
from pyarrow.parquet import ParquetWriter
from shapes import FIVEFOLD, MILLION, TABLES


def make(name):
    """Write a table, or a folder of them, into the working folder."""
    partial = Path(f"partial-{name}")
    if name in FIVEFOLD:
        partial.mkdir()
        for part in range(5):
            os.link(need(FIVEFOLD[name]), partial / f"{part}-{FIVEFOLD[name]}")
    elif name == "delta":
        import polars as pl

        pl.scan_parquet(need("sliced.parquet")).sink_delta(partial)
    elif name == "runs.db":
        fill_history(partial)
    elif (table := TABLES[name]).files == 1:
        write(table, 0, partial)
    else:
        partial.mkdir()
        for part in range(table.files):
            write(table, part, partial / f"{part}{partial.suffix}")
    partial.rename(name)


def write(table, part, path):
    """Write one of a table's files."""
    size = table.rows // table.files
    select = table.columns if "{}" in table.columns else f"SELECT {table.columns} {{}}"
    query = select.format(f"FROM range({part * size}, {part * size + size}) AS rows(i)")
    if table.writer == "duckdb":
        duckdb.sql(f"COPY ({query}) TO '{path}' (FORMAT {path.suffix[1:]}, {table.options})")
    elif table.writer == "polars":
        duckdb.sql(query).pl(lazy=True).sink_parquet(path)
    else:
        batches = duckdb.sql(query).to_arrow_reader(1 << 20)
        with ParquetWriter(path, batches.schema) as writer:
            for batch in batches:
                writer.write_batch(batch)


def fill_history(path):
    from dataclasses import replace

    import pipeline_eval as pe
    from pipeline_eval.history.connect import open_history
    from pipeline_eval.history.location import HistoryLocation

    keys = {"name": "nightly", "actual": "actual", "predicted": "predicted", "rules": ["fnr <= 20%", "fpr <= 20%"]}
    result = pe.check(need("small.parquet"), **keys)
    with open_history(HistoryLocation(Path(path)), str, writing=True) as history:
        for number in range(10_000):
            history.append(replace(result, run=result.run._replace(id=f"{number:032x}")), accepted=False)


def need(name):
    if not Path(name).exists():
        make(name)
    return name


def load_postgres(url):
    import psycopg

    with psycopg.connect(url, autocommit=True) as connection:
        if connection.execute("SELECT to_regclass('pe_benchmark')").fetchone()[0]:
            return
        with connection.transaction():
            connection.execute(
                "CREATE TABLE pe_benchmark (id bigint, actual int, predicted int, region text, channel text)"
            )
            duckdb.sql(f"COPY (FROM '{need('20m.csv')}' LIMIT {10 * MILLION}) TO '10m.csv'")
            with connection.cursor().copy("COPY pe_benchmark FROM STDIN (FORMAT csv, HEADER)") as copy:
                copy.write(Path("10m.csv").read_bytes())
        connection.execute("VACUUM ANALYZE pe_benchmark")


if __name__ == "__main__":
    duckdb.sql("SET enable_progress_bar = false")
    for wanted in sys.argv[1:]:
        load_postgres(wanted) if "://" in wanted else need(wanted)
