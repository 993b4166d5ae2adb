"""Run queries on MySQL and MariaDB, which guess a value where other databases raise an error."""

from collections.abc import Iterable
from dataclasses import replace

from pipeline_eval.engines import nested_syntax
from pipeline_eval.engines.base import ColumnRef, Row
from pipeline_eval.engines.databases.dbapi import Database
from pipeline_eval.engines.databases.mysql_text import with_text_as_expressions
from pipeline_eval.errors import DataError
from pipeline_eval.query.request import Source
from pipeline_eval.query.table import Table
from pipeline_eval.query.variables import with_values

# The warnings that a value was truncated, or that another was taken for one that could not be converted.
_MISREAD = {1260, 1264, 1265, 1292, 1300, 1366, 1411, 1525, 1916, 1918, 1977}
# Under these the gate's own SQL would mean something else, so they are off while it runs.
_MISLEADING_MODES = {"EMPTY_STRING_IS_NULL", "HIGH_NOT_PRECEDENCE", "ORACLE"}


class MySQL(Database):
    """The engine for MySQL and MariaDB, which refuses an answer for which the server guessed a value."""

    zone = "+00:00"  # Most servers know no zone by name.

    def prepare_session(self) -> None:
        super().prepare_session()
        [(before, version, switches)] = self.steer("SELECT @@sql_mode, VERSION(), @@optimizer_switch")
        is_mariadb = "MariaDB" in version
        self._merging_breaks_json = not is_mariadb and "derived_merge=on" in switches
        self._modes = set(before.split(","))
        if self._modes & _MISLEADING_MODES:
            self.set_up(f"SET sql_mode = '{','.join(sorted(self._modes - _MISLEADING_MODES))}'")
            self.on_session_end.callback(self.steer, f"SET sql_mode = '{before}'")
        nested = nested_syntax.MYSQL if is_mariadb else nested_syntax.MYSQL_8
        self.dialect = replace(
            self.spec.dialect, nested=nested, plain_backslashes="NO_BACKSLASH_ESCAPES" in self._modes
        )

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

    def prepare_for_nested(self) -> None:
        """Once MySQL has merged a subquery into the query around it, JSON_TABLE cannot find its columns."""
        if self._merging_breaks_json:
            self._merging_breaks_json = False
            self.set_up("SET optimizer_switch = 'derived_merge=off'")
            self.on_session_end.callback(self.steer, "SET optimizer_switch = 'derived_merge=on'")

    def relation(self, source: Source) -> str | None:
        if source.query is None:
            return source.table
        return f"(\n{self._watched(with_values(source.query, self.options.vars, self.dialect), source)}\n) AS pe_query"

    def filter(self, table: Table, where: str) -> str:
        return self._watched(where, self.options.source, [c.name for c in table.columns if c.kind == "text"])

    def _watched(self, sql: str, source: Source, texts: Iterable[str] = ()) -> str:
        def texts_of(table: str) -> list[str]:
            types = self.probe(f"SELECT * FROM {table}", source)
            return [name for name, code in types if self.dialect.kind(code) == "text"]

        return with_text_as_expressions(sql, texts, texts_of, self._modes)

    def indexed_pair(self, ours: ColumnRef, theirs: ColumnRef) -> tuple[str, str]:
        """Texts of two collations cannot be compared. The truth's is kept where it can hold any text of the source."""
        if not ours.column.kind == theirs.column.kind == "text":
            return ours.sql, theirs.sql
        (our_set, our_collation), (their_set, their_collation) = map(self._collation, (ours, theirs))
        if our_collation == their_collation or "binary" in (our_set, their_set):
            return ours.sql, theirs.sql
        if their_set in (our_set, "utf8mb4"):
            return f"CONVERT({ours.sql} USING {their_set}) COLLATE {their_collation}", theirs.sql
        common = "CONVERT({} USING utf8mb4) COLLATE utf8mb4_bin"
        return common.format(ours.sql), common.format(theirs.sql)

    def _collation(self, ref: ColumnRef) -> Row:
        """A column's character set and collation."""
        return self.fetch_one(
            f"SELECT CHARSET(MAX({ref.sql})), COLLATION(MAX({ref.sql})) FROM {ref.relation} WHERE 1 = 0"
        )
