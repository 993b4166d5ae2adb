"""DuckDB, by the caller's own connection."""

from typing import Any

from pipeline_eval.engines.databases.dbapi import Database
from pipeline_eval.engines.embedded.engine import ReadsText


class DuckDB(ReadsText, Database):
    def new_cursor(self) -> Any:
        return self.raw  # A cursor would be a new session, without the temporary tables and registered frames.

    def cancel(self) -> None:
        self.raw.interrupt()
