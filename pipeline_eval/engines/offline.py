"""Render SQL without a connection, for `pipeline-eval sql --dialect`."""

from collections.abc import Iterator, Sequence

from pipeline_eval.engines.base import ColumnRequest, Engine, Row
from pipeline_eval.errors import SourceError
from pipeline_eval.query.paths import roots
from pipeline_eval.query.request import Source
from pipeline_eval.query.table import Column, Table


class Offline(Engine):
    """An engine that runs nothing. It takes each table to have the columns that it is opened for, named as typed.

    A name with a dot or a bracket is taken for a path into JSON.
    """

    reads_rows = False

    def connect(self) -> None:
        """There is nothing to reach."""

    def prepare_session(self) -> None:
        """There is nothing to prepare."""

    def open(self, source: Source, needs: ColumnRequest) -> Table:
        stand_in = "predictions" if source is self.options.source else "truth"
        starts = {root for name in needs.names for root in roots(name)}
        names = [name for name in dict.fromkeys(needs.names) if not roots(name)]
        columns = [Column(name, "nested" if name in starts else "unknown", self._stored_as(name)) for name in names]
        return Table(self.relation(source) or stand_in, columns, str(source))

    def _stored_as(self, name: str) -> str:
        return name.upper() if self.dialect.upper_case_names and name.isascii() and name.isidentifier() else name

    def try_filter(self, table: Table, condition: str) -> None:
        """There is nothing to try it on."""

    def fetch(self, sql: str) -> Iterator[Sequence[Row]]:
        raise SourceError("This gate's SQL depends on its rows, so it needs a connection.")
