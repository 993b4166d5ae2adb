"""Run queries on the caller's connection to DuckDB."""

from typing import Any

from pipeline_eval.engines.base import ColumnRef
from pipeline_eval.engines.databases.dbapi import Database
from pipeline_eval.engines.embedded.duckdb_base import DuckDBEngine
from pipeline_eval.engines.embedded.undefined import strict_macros
from pipeline_eval.engines.embedded.user_sql.computed_nan import with_computed_nan_as_null
from pipeline_eval.query.table import Table


class DuckDB(DuckDBEngine, Database):
    """The engine for a DuckDB connection that the caller opened."""

    def prepare_session(self) -> None:
        """By default, a Parquet file's statistics are taken for proof that it holds no NaN."""
        super().prepare_session()
        self._set("parquet_can_have_nan", "true")
        if self.options.computing_sql:
            self._set("ieee_floating_point_ops", "false")
            for name, statement in strict_macros(self.options.computing_sql).items():
                self.set_up(statement)
                self.on_session_end.callback(self.steer, f"DROP MACRO IF EXISTS temp.main.{name}")

    def _set(self, setting: str, value: str) -> None:
        """For this session alone."""
        [(before,)] = self.steer(f"SELECT current_setting('{setting}')")
        self.set_up(f"SET {setting} = {value}")
        self.on_session_end.callback(self.steer, f"SET {setting} = {before}")

    def filter(self, table: Table, where: str) -> str:
        """The guard of a column looks like a computed value, so the user's own words say whether there is one."""
        guarded = super().filter(table, where)
        if with_computed_nan_as_null(where, table, self.fetch_all) == where:
            return guarded
        return with_computed_nan_as_null(guarded, table, self.fetch_all)

    def type_of(self, ref: ColumnRef) -> Any:
        return Database.type_of(self, ref)

    def new_cursor(self) -> Any:
        return self.raw  # A cursor would be a new session, without the temporary tables and registered frames.

    def cancel(self) -> None:
        self.raw.interrupt()
