"""Run queries on MySQL and MariaDB, which guess a value where other databases raise an error."""

from dataclasses import replace
from functools import cache, partial

from pipeline_eval.engines import nested_syntax
from pipeline_eval.engines.base import ColumnRef, ColumnRequest, Row
from pipeline_eval.engines.databases.dbapi import Database
from pipeline_eval.engines.databases.mysql_definitions import SEE_INTO, Definition, Definitions, refuse_unseen
from pipeline_eval.engines.databases.mysql_parsing import PLAINER, ParsedSql, Uncheckable
from pipeline_eval.engines.databases.mysql_text import with_text_watched
from pipeline_eval.engines.databases.remote import Types
from pipeline_eval.engines.errors import attribute_to_user_sql
from pipeline_eval.engines.statements import logged
from pipeline_eval.errors import DataError, GateError, SourceError
from pipeline_eval.query.request import Source
from pipeline_eval.query.table import Table
from pipeline_eval.query.variables import with_values

# The warnings that a value was truncated, or that another was taken for one that could not be converted.
_MISREAD = {1260, 1264, 1265, 1292, 1300, 1366, 1411, 1525, 1916, 1918, 1977, 3156}
# Under these the gate's own SQL would mean something else, so they are off while it runs.
_MISLEADING_MODES = {"EMPTY_STRING_IS_NULL", "HIGH_NOT_PRECEDENCE", "ORACLE"}


class MySQL(Database):
    """The engine for MySQL and MariaDB, which refuses an answer for which the server guessed a value."""

    zone = "+00:00"  # Most servers know no zone by name.

    def prepare_session(self) -> None:
        super().prepare_session()
        [(before, version, switches)] = self.steer("SELECT @@sql_mode, VERSION(), @@optimizer_switch")
        self._is_mariadb = "MariaDB" in version
        self._merging_breaks_json = not self._is_mariadb and "derived_merge=on" in switches
        self._modes = set(before.split(","))
        if self._modes & _MISLEADING_MODES:
            self.set_up(f"SET sql_mode = '{','.join(sorted(self._modes - _MISLEADING_MODES))}'")
            self.on_session_end.callback(self.steer, f"SET sql_mode = '{before}'")
        nested = nested_syntax.MYSQL if self._is_mariadb else nested_syntax.MYSQL_8
        self.dialect = replace(
            self.spec.dialect, nested=nested, plain_backslashes="NO_BACKSLASH_ESCAPES" in self._modes
        )

    def rows(self, sql: str) -> list[Row]:
        rows = super().rows(sql)
        if "FROM" in sql:  # A statement that reads no table leaves the warnings of the one before, maybe the caller's.
            self._refuse_guesses()
        return rows

    def _refuse_guesses(self) -> None:
        codes = [code for _, code, _ in super().rows("SHOW WARNINGS")]
        if misread := _MISREAD.intersection(codes):
            raise DataError(
                f"The database could not convert a value, and would have guessed one (warning {min(misread)}). Correct"
                " the value, or the types in `where` or `query`, or in a view. Compare text with '0', not with 0."
            )
        [(count,)] = super().rows("SHOW COUNT(*) WARNINGS")
        if count > len(codes):
            raise DataError(
                f"The database gave {count:,} warnings and kept {len(codes):,}, so it may have guessed a value unseen."
                " Remove their cause, such as a division by zero, or raise the server's max_error_count."
            )

    def prepare_for_nested(self) -> None:
        """Once MySQL has merged a subquery into the query around it, JSON_TABLE cannot find its columns."""
        if self._merging_breaks_json:
            self._merging_breaks_json = False
            self.set_up("SET optimizer_switch = 'derived_merge=off'")
            self.on_session_end.callback(self.steer, "SET optimizer_switch = 'derived_merge=on'")

    def open(self, source: Source, needs: ColumnRequest) -> Table:
        """Views and generated columns are checked like the SQL that names them."""
        query = source.query and with_values(source.query, self.options.vars, self.dialect)
        statements = [query or f"SELECT * FROM {source.table}", *([f"TRUE AND {needs.where}"] if needs.where else [])]
        trusted = [name for each in self.options.sources for name in each.trusted]
        catalogue = Definitions(self.fetch_all, self.dialect, self._modes, trusted)
        columns = " ".join([needs.where or "", *needs.names, "*" if needs.everything else ""])
        definitions = [found for sql in statements for found in catalogue.behind(sql, columns)]
        # MariaDB warns by itself, except of a string from JSON_EXTRACT.
        texts = [*statements, *(definition.select for definition in definitions)]
        self._is_silent = not self._is_mariadb or any("json_extract" in text.lower() for text in texts)
        table = super().open(source, needs)
        for definition in definitions:
            self._check_copy(definition)
        return table

    def relation(self, source: Source) -> str | None:
        if source.query is None:
            self._watched("`table`", f"SELECT * FROM {source.table}", source)
            return source.table
        query = with_values(source.query, self.options.vars, self.dialect)
        return f"(\n{self._watched('`query`', query, source)}\n) AS pe_query"

    def filter(self, table: Table, where: str) -> str:
        return self._watched("`where`", where, self.options.source, table)

    def _watched(self, what: str, sql: str, source: Source, table: Table | None = None) -> str:
        """A query, or a filter on a table, in a form in which the server warns of each text that it takes for 0."""
        if not self._is_silent:
            return sql
        # It is tried first, since a mistake is best told in the server's words.
        if not table:
            self.probe(f"SELECT * FROM (\n{sql}\n) AS pe_query", source)
            return self._rewritten(what, sql)
        with attribute_to_user_sql("where", sql):
            self.try_filter(table, f"(\n{sql}\n)")
        start = "TRUE AND "  # Else a first word such as REPLACE would be read as a statement.
        return self._rewritten(what, start + sql, table.sql).removeprefix(start)

    def _rewritten(self, what: str, sql: str, table: str = "DUAL") -> str:
        @cache
        def is_text(value: str) -> bool:
            if self._is_mariadb:  # It has no such function.
                value = value.replace(" SELECT ANY_VALUE(", " SELECT (")
            if not (types := self._types(f"SELECT {value} AS pe_value FROM {table}", f"the type of a value in {what}")):
                raise Uncheckable(PLAINER)
            return self.dialect.kind(types[0][1]) == "text"

        try:
            return with_text_watched(ParsedSql(sql, self._modes), is_text, on_mariadb=self._is_mariadb)
        except Uncheckable as cure:
            raise GateError(
                f"MySQL takes text for 0 in silence, and the gate cannot tell whether it does in {what}. {cure}"
            ) from None

    def _check_copy(self, definition: Definition) -> None:
        """It cannot be rewritten. If it may take text for a number, a watched copy of it is read once, whole."""
        kind, name, select = definition
        what = f"the {kind} {name}"
        # There are none for a user who may read a view, but not its tables.
        if not (columns := self._types(f"SELECT * FROM ({select}) AS pe_view", f"the columns of {what}")):
            refuse_unseen(kind, name, SEE_INTO if kind == "view" else "Write its expression in a `query`")
        if self._is_silent and (watched := self._rewritten(what, select)) != select:
            values = ", ".join(f"MAX(LENGTH({self.dialect.identifier(column)}))" for column, _ in columns)
            with logged(f"/* a copy of {what} */", self.options.sender):
                self._guarded(partial(self.rows, f"SELECT {values} FROM ({watched}) AS pe_view"), "reading")

    def _types(self, select: str, purpose: str) -> Types:
        """A SELECT's columns, or none if the server refuses it. It is not logged: secrets in it may be respelled."""
        try:
            with logged(f"/* {purpose} */", self.options.sender):
                return self._guarded(lambda: self.describe(f"{select} WHERE 1 = 0 LIMIT 0"), "describing")
        except SourceError as error:
            if error.refusal:
                return []
            raise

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
