"""A private connection to an in-memory DuckDB, with a scratch folder that goes away with it."""

import os
import shutil
import tempfile
from functools import cache, cached_property
from itertools import count
from pathlib import Path

import duckdb

from pipeline_eval.engines.embedded.memory import duckdb_share
from pipeline_eval.query.dialects import DUCKDB
from pipeline_eval.query.request import Request
from pipeline_eval.query.table import Column, Table, kind_of

_SETTINGS = {
    "autoinstall_known_extensions": False,
    "python_enable_replacements": False,
    "preserve_insertion_order": False,
    "scheduler_process_partial": True,  # Otherwise a long task can ignore Ctrl-C.
}


@cache
def _database_for_frames(process: int) -> duckdb.DuckDBPyConnection:
    """Starting DuckDB takes longer than counting a million rows in memory, so each process does it once."""
    return duckdb.connect(config={**_SETTINGS, "temp_directory": ""})


def _limit_memory(connection: duckdb.DuckDBPyConnection) -> None:
    """DuckDB's defaults tell the cores and the memory of the container, or else of the machine."""
    defaults = "SELECT current_setting('threads'), parse_formatted_bytes(current_setting('memory_limit'))"
    [(cores, memory)] = connection.execute(defaults).fetchall()
    share = duckdb_share(cores, memory)
    connection.execute(f"SET memory_limit = '{share.memory}B'; SET threads = {share.threads}")


class Session:
    def __init__(self, request: Request, setup: list[str]) -> None:
        self._setup = setup
        self._numbers = count(1)
        if request.source.frame is not None and not request.truth:
            self.connection = _database_for_frames(os.getpid()).cursor()
        else:
            self.connection = duckdb.connect(config={**_SETTINGS, "temp_directory": str(self.scratch / "spill")})
            _limit_memory(self.connection)
        self.connection.execute("SET enable_progress_bar = false")
        sources = [request.source, *([request.truth.source] if request.truth else [])]
        if request.where or request.truth or any(source.query for source in sources):
            self.run(f"SET SESSION TimeZone = {DUCKDB.literal(str(request.window.zone))}")
            self.connection.execute(f"SET file_search_path = {DUCKDB.literal(str(request.source.folder.absolute()))}")

    @cached_property
    def scratch(self) -> Path:
        return Path(tempfile.mkdtemp(prefix="pipeline-eval-"))

    def run(self, statement: str) -> None:
        """Run a statement that later queries rely on."""
        self.connection.execute(statement)
        self._setup.append(statement)

    def new_name(self) -> str:
        return f"pe_table_{next(self._numbers)}"

    def view(self, query: str, name: str) -> None:
        self.run(f"CREATE OR REPLACE TEMP VIEW {DUCKDB.identifier(name)} AS {query}")

    def register(self, data: object) -> str:
        """Make Arrow data or a lazy frame a table, without copying it."""
        name = self.new_name()
        self.connection.register(name, data)
        return name

    def columns(self, sql: str) -> list[Column]:
        relation = self.connection.sql(f"SELECT * FROM {sql}")
        return [Column(name, kind_of(str(kind))) for name, kind in zip(relation.columns, relation.types, strict=True)]

    def describe(self, sql: str, label: str) -> Table:
        return Table(sql, self.columns(sql), label)

    def close(self) -> None:
        self.connection.close()
        if "scratch" in vars(self):
            shutil.rmtree(self.scratch, ignore_errors=True)
