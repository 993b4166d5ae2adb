"""Adapt the drivers that need a little more than DB-API."""

from importlib import import_module
from uuid import uuid4

from pipeline_eval.engines.base import Row
from pipeline_eval.engines.databases.dbapi import Database
from pipeline_eval.errors import DataError

# MySQL's warnings that it truncated a value, or took another for one that it could not convert.
_MISREAD = {1260, 1264, 1265, 1292, 1300, 1366, 1411, 1525, 1916, 1918, 1977}


class MySQL(Database):
    """The engine for MySQL and MariaDB, which refuses an answer for which the server guessed a value."""

    zone = "+00:00"  # Most servers know no zone by name.

    def rows(self, sql: str) -> list[Row]:
        rows = super().rows(sql)
        # A statement that reads no table leaves the warnings of the one before, which may be the caller's.
        for _, code, _ in super().rows("SHOW WARNINGS") if "FROM" in sql else ():
            if code in _MISREAD:
                raise DataError(
                    f"The database could not convert a value, and would have guessed one (warning {code}). Correct the"
                    " value, or the types in `where` or `query`."
                )
        return rows


class Databricks(Database):
    """The engine for Databricks SQL, which asks the server for the types of columns."""

    def describe(self, query: str) -> list[tuple[str, object]]:
        """Its protocol has one type for times with and without a zone."""
        return [(name, kind) for name, kind, *_ in self.rows(f"DESCRIBE QUERY {query}")]


class BigQuery(Database):
    """The engine for BigQuery, which labels each job so that it can be cancelled."""

    _label = ""

    def execute(self, sql: str) -> None:
        """The service ends the job at the timeout. The driver reads %% as %, even without parameters."""
        self._label = uuid4().hex
        config = import_module("google.cloud.bigquery").QueryJobConfig(
            job_timeout_ms=int(self.options.timeout * 1000), labels={"pipeline_eval": self._label}
        )
        self.cursor.execute(sql.replace("%", "%%"), job_config=config)

    def cancel(self) -> None:
        """The driver names a job only once it has ended, so it is found by its label among the user's jobs."""
        for state in ("pending", "running"):
            for job in self.raw._client.list_jobs(state_filter=state):
                if job.labels.get("pipeline_eval") == self._label:
                    job.cancel()
