"""Start the in-memory DuckDB that embedded engines run in."""

from functools import cache
from pathlib import Path

import duckdb

from pipeline_eval.engines.embedded.memory import duckdb_share
from pipeline_eval.lazy import loading_meanwhile
from pipeline_eval.query.scan import sql_templates

_SETTINGS = {
    "autoinstall_known_extensions": False,
    "parquet_can_have_nan": True,  # Otherwise a file's statistics are taken for proof that it holds no NaN.
    "python_enable_replacements": False,
    "preserve_insertion_order": False,
    "scheduler_process_partial": True,  # Otherwise a long task can ignore Ctrl-C.
}


def new_database(spill: Path) -> duckdb.DuckDBPyConnection:
    """A database that keeps to its share of the memory, and writes the rest to the folder `spill`."""
    with loading_meanwhile(sql_templates):  # DuckDB takes as long to start as Jinja to load, and needs no GIL for it.
        return keep_to_share(duckdb.connect(config={**_SETTINGS, "temp_directory": str(spill)}))


def keep_to_share(database: duckdb.DuckDBPyConnection, columns: int = 0) -> duckdb.DuckDBPyConnection:
    """Set a database's memory and threads, with room to read this many columns at once."""
    if columns:
        database.execute("RESET threads; RESET memory_limit")
    # DuckDB's defaults tell the cores and the memory of the container, or else of the machine.
    defaults = "SELECT current_setting('threads'), parse_formatted_bytes(current_setting('memory_limit'))"
    [(cores, memory)] = database.execute(defaults).fetchall()
    share = duckdb_share(cores, memory, columns)
    if share.memory > duckdb_share(cores, memory).memory:  # Reading ahead would fill the extra room with rows.
        database.execute("SET read_ahead_depth = 0; SET allocator_bulk_deallocation_flush_threshold = '64MB'")
    return database.execute(f"SET memory_limit = '{share.memory}B'; SET threads = {share.threads}")


@cache
def database_for_frames(process: int) -> duckdb.DuckDBPyConnection:
    """Starting DuckDB takes longer than counting a million rows in memory, so each process does it once."""
    return duckdb.connect(config={**_SETTINGS, "temp_directory": ""})
