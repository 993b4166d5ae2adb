"""A stand-in for Databricks' driver, which runs each statement in Spark. It shows the SQL, but not the driver."""

from databricks.sql.exc import ServerOperationError
from databricks.sql.types import Row
from pyspark.errors import PySparkException


class Connection:
    def __init__(self, spark, requests, **arguments):
        self.spark, self.requests = spark.newSession(), requests
        requests.append({"login": arguments})
        self.spark.sql(f"USE {arguments['schema']}")

    def cursor(self):
        return Cursor(self)

    def close(self):
        """There is nothing to release, and there are no transactions."""

    commit = rollback = close


class Cursor:
    description, rowcount, lastrowid = None, -1, None

    def __init__(self, connection):
        self._connection, self._rows = connection, []

    def execute(self, operation, parameters=None, query_tags=None):
        self._connection.requests.append({"sql": operation, "query_tags": query_tags})
        operation = operation.partition("USING DELTA")[0]  # Spark alone has no Delta.
        try:
            frame = self._connection.spark.sql(operation, parameters or None)
            answer = frame.toArrow() if frame.columns else None
        except PySparkException as error:
            raise ServerOperationError(str(error)) from None
        self.description = [(name, kind, *[None] * 5) for name, kind in frame.dtypes] or None
        values = zip(*(column.to_pylist() for column in answer.columns), strict=True) if answer else ()
        self._rows = [Row(*frame.columns)(*row) for row in values]

    def fetchall(self):
        rows, self._rows = self._rows, []
        return rows

    def fetchone(self):
        return self._rows.pop(0) if self._rows else None

    def close(self):
        """There is nothing to release."""
