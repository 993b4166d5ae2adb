"""An engine that is not there: it lets `pipeline-eval sql` write a query for a dialect without a connection."""

from collections.abc import Iterator, Sequence

from pipeline_eval.engines.base import ColumnRequest, Engine, Row
from pipeline_eval.errors import SourceError
from pipeline_eval.query.dialects import SNOWFLAKE, Dialect
from pipeline_eval.query.request import Request, Source
from pipeline_eval.query.table import Column, Table


class Offline(Engine):
    """Takes columns to be named as typed, and in the source unless they must be in the truth."""

    def __init__(self, request: Request, dialect: Dialect) -> None:
        super().__init__(request)
        self.dialect = dialect

    def open(self, source: Source, wanted: ColumnRequest) -> Table:
        stand_in = "truth" if source is not self.request.source else "predictions"
        columns = [Column(name, "unknown", self._stored_as(name)) for name in dict.fromkeys(wanted.names)]
        return Table(self.relation(source) or stand_in, columns, str(source))

    def _stored_as(self, name: str) -> str:
        """Snowflake keeps a name that was created without quotes in upper case."""
        return name.upper() if self.dialect is SNOWFLAKE and name.isascii() and name.isidentifier() else name

    def try_filter(self, table: Table, condition: str) -> None:
        """There is nothing to try it on."""

    def fetch(self, sql: str) -> Iterator[Sequence[Row]]:
        raise SourceError("A dialect without a connection cannot run a query.")

    def close(self) -> None:
        """Nothing was opened."""
