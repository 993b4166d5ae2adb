"""Run queries on Spark, given by a DataFrame, a session or a Spark Connect URL. Only the counts reach the driver."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from threading import get_ident
from typing import Any
from uuid import uuid4

from pipeline_eval.engines.base import ColumnRef, Row
from pipeline_eval.engines.databases.remote import RemoteEngine, Types
from pipeline_eval.query.request import Source
from pipeline_eval.query.shapes import OPAQUE, Shape, list_of, map_of, plain


@contextmanager
def _errors_unlogged() -> Iterator[None]:
    """PySpark prints a query's error, with any row that it quotes. Those of the caller's other threads still show."""
    from pyspark.logger import PySparkLogger

    def of_another_thread(record: Any) -> bool:
        return bool(record.thread != thread)

    thread = get_ident()
    with ExitStack() as undo:
        for logger in map(PySparkLogger.getLogger, ("SQLQueryContextLogger", "DataFrameQueryContextLogger")):
            logger.addFilter(of_another_thread)
            undo.callback(logger.removeFilter, of_another_thread)
        yield


class Spark(RemoteEngine):
    """The engine for Spark, which tags its jobs so that it can cancel them and no others."""

    _spark: Any

    def connect(self) -> None:
        source = self.sources[0]
        self._tag = f"pe_{uuid4().hex}"
        if source.url:
            from pyspark.sql.connect.session import SparkSession

            self._spark = SparkSession(connection=source.url)  # The builder would make it the process's session.
            self._spark.client.set_retry_policies([])  # Its own retries take ten minutes.
            self.on_close.callback(self._spark.client.close)
            self.on_close.callback(self._spark.client.release_session)
        else:
            self._spark = source.connection if source.frame is None else source.frame.sparkSession
        # A classic session that has had a tag itself cannot be serialized, as a fitted ML model's output needs.
        if context := getattr(self._spark, "sparkContext", None):  # Spark Connect has none.
            tagging = context.addJobTag, context.removeJobTag, context.cancelJobsWithTag
        else:
            tagging = self._spark.addTag, self._spark.removeTag, self._spark.interruptTag
        self._add_tag, self._remove_tag, self._cancel_tag = tagging

    def prepare_session(self) -> None:
        # Only the user's SQL depends on these, and the caller's other threads share them.
        if self.options.source.url or self.options.has_user_sql:
            self._set("spark.sql.session.timeZone", str(self.options.zone))
            self._set("spark.sql.variable.substitute", "false")  # It would expand a ${…} in a value.

    def _set(self, name: str, value: str) -> None:
        self.on_session_end.callback(self._spark.conf.set, name, self._spark.conf.get(name))
        self._spark.conf.set(name, value)
        self.setup.append(f"SET {name} = {value}")

    def relation(self, source: Source) -> str | None:
        if source.frame is None:
            return super().relation(source)
        name = f"{self._tag}_{'source' if source is self.options.source else 'truth'}"
        # Dropping a view of the frame itself would drop the frame from the caller's cache.
        source.frame.where("TRUE").createOrReplaceTempView(name)
        self.on_session_end.callback(self._spark.catalog.dropTempView, name)
        return name

    def describe(self, query: str) -> Types:
        return list(self._spark.sql(query).dtypes)

    def shape(self, ref: ColumnRef) -> Shape:
        """The names of its types do not quote their fields, so the schema is read."""
        query = f"SELECT {ref.sql} FROM {ref.relation}"
        return self._shape(self._guarded(lambda: self._spark.sql(query).schema[0].dataType, "describing", ref.source))

    def _shape(self, kind: Any) -> Shape:
        if kind.simpleString() == "vector":
            return self._shape(kind.sqlType())._replace(form="wrapped")
        match kind.typeName():
            case "array":
                return list_of(self._shape(kind.elementType))
            case "map":
                return map_of(self._shape(kind.keyType), self._shape(kind.valueType))
            case "struct":
                return Shape("record", {field.name: self._shape(field.dataType) for field in kind})
        return OPAQUE if kind.typeName() == "variant" else plain(self.dialect.kind(kind.simpleString()))

    def rows(self, sql: str) -> list[Row]:
        with ExitStack() as tagged, _errors_unlogged():
            for tag in (self._tag, self.options.sender.tag):
                self._add_tag(tag)
                tagged.callback(self._remove_tag, tag)
            answer = self._spark.sql(sql).toArrow()  # `collect` would give times in the host's zone.
        return list(zip(*(column.to_pylist() for column in answer.columns), strict=True))

    def cancel(self) -> None:
        self._cancel_tag(self._tag)
