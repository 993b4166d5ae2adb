"""Run queries on BigQuery, whose jobs are labelled and whose tables may require a filter."""

import re
from importlib import import_module
from uuid import uuid4

from pipeline_eval.engines.databases.dbapi import Database
from pipeline_eval.engines.databases.remote import Types
from pipeline_eval.errors import SourceError
from pipeline_eval.query.request import Source

# Of several columns, such as _PARTITIONDATE and _PARTITIONTIME, any will do.
_REQUIRED_FILTER = re.compile(r"without a filter over column\(s\) (?:'\w+', )*'(\w+)'")


class BigQuery(Database):
    """The engine for BigQuery, which labels each job so that it can be cancelled."""

    _label = ""

    def execute(self, sql: str) -> None:
        """The service ends the job at the timeout. The driver reads %% as %, even without parameters."""
        self._label = uuid4().hex
        labels = {"pipeline_eval": self._label, "pipeline_eval_gate": self.options.sender.label}
        config = import_module("google.cloud.bigquery").QueryJobConfig(
            job_timeout_ms=int(self.options.timeout * 1000), labels=labels
        )
        self.cursor.execute(sql.replace("%", "%%"), job_config=config)

    def describe(self, query: str) -> Types:
        """The cursor's description gives an array the type of its items."""
        self.execute(query)
        fields = self.cursor._query_rows.schema
        return [(field.name, "ARRAY" if field.mode == "REPEATED" else field.field_type) for field in fields]

    def probe(self, select: str, source: Source, condition: str = "1 = 0") -> Types:
        """A table that requires a partition filter names the column in its refusal. LIMIT 0 still reads no row."""
        try:
            return super().probe(select, source, condition)
        except SourceError as error:
            if not (required := _REQUIRED_FILTER.search(error.refusal)):
                raise
        return super().probe(select, source, condition.replace("1 = 0", f"`{required[1]}` IS NULL", 1))

    def cancel(self) -> None:
        """The driver names a job only once it has ended, so it is found by its label among the user's jobs."""
        for state in ("pending", "running"):
            for job in self.raw._client.list_jobs(state_filter=state):
                if job.labels.get("pipeline_eval") == self._label:
                    job.cancel()
