"""Run queries on the caller's connection to DuckDB."""

from typing import Any

from pipeline_eval.engines.base import ColumnRef
from pipeline_eval.engines.databases.dbapi import Database
from pipeline_eval.engines.embedded.duckdb_base import DuckDBEngine


class DuckDB(DuckDBEngine, Database):
    """The engine for a DuckDB connection that the caller opened."""

    def prepare_session(self) -> None:
        """By default, a Parquet file's statistics are taken for proof that it holds no NaN."""
        super().prepare_session()
        [(before,)] = self.steer("SELECT current_setting('parquet_can_have_nan')")
        self.set_up("SET parquet_can_have_nan = true")
        self.on_session_end.callback(self.steer, f"SET parquet_can_have_nan = {before}")

    def type_of(self, ref: ColumnRef) -> Any:
        return Database.type_of(self, ref)

    def new_cursor(self) -> Any:
        return self.raw  # A cursor would be a new session, without the temporary tables and registered frames.

    def cancel(self) -> None:
        self.raw.interrupt()
