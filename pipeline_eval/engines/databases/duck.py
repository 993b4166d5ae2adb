"""Run queries on the caller's connection to DuckDB."""

from typing import Any

from pipeline_eval.engines.databases.dbapi import Database
from pipeline_eval.engines.embedded.duckdb_base import DuckDBEngine


class DuckDB(DuckDBEngine, Database):
    """The engine for a DuckDB connection that the caller opened."""

    def new_cursor(self) -> Any:
        return self.raw  # A cursor would be a new session, without the temporary tables and registered frames.

    def cancel(self) -> None:
        self.raw.interrupt()
