"""A stand-in for Databricks' driver, which runs each statement in Spark. It shows the SQL, but not the driver."""

from databricks.sql.exc import ServerOperationError
from databricks.sql.types import Row
from pyspark.errors import PySparkException


class Connection:
    def __init__(self, spark, requests, **arguments):
        self.spark, self.requests = spark, requests
        requests.append({"login": arguments})

    def cursor(self):
        return Cursor(self)

    def close(self):
        """There is nothing to release, and there are no transactions."""

    commit = rollback = close


def _rows_of(frame):
    """`collect` needs no job for a command, but gives times in the host's zone."""
    if all(kind != "timestamp" for _, kind in frame.dtypes):
        return frame.collect()
    return zip(*(column.to_pylist() for column in frame.toArrow().columns), strict=True)


class Cursor:
    description, rowcount, lastrowid = None, -1, None

    def __init__(self, connection):
        self._connection, self._rows = connection, []

    def execute(self, operation, parameters=None, query_tags=None):
        self._connection.requests.append({"sql": operation, "query_tags": query_tags})
        operation = operation.partition("USING DELTA")[0]  # Spark alone has no Delta.
        try:
            frame = self._connection.spark.sql(operation, parameters or None)
            values = _rows_of(frame)
        except PySparkException as error:
            raise ServerOperationError(str(error)) from None
        self.description = [(name, kind, *[None] * 5) for name, kind in frame.dtypes] or None
        self._rows = [Row(*frame.columns)(*row) for row in values]

    def fetchall(self):
        rows, self._rows = self._rows, []
        return rows

    def fetchone(self):
        return self._rows.pop(0) if self._rows else None

    def close(self):
        """There is nothing to release."""
