"""Show columns to the user's `where` and `query` in the same way for every format.

Text becomes numbers and times, JSON becomes records and lists, and NaN becomes NULL.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pipeline_eval.counts.values import column_key
from pipeline_eval.engines.base import ColumnRef, Engine
from pipeline_eval.engines.embedded.files.non_rows import is_row
from pipeline_eval.engines.embedded.user_sql.json_types import typed_json
from pipeline_eval.engines.embedded.user_sql.nan import without_nan
from pipeline_eval.engines.embedded.user_sql.syntax import parsed
from pipeline_eval.engines.embedded.user_sql.text_types import as_precise_as_literals, typed_text
from pipeline_eval.engines.embedded.user_sql.usage import ColumnUsage
from pipeline_eval.engines.embedded.workspace import Workspace
from pipeline_eval.errors import GateError
from pipeline_eval.query.dialects import DUCKDB
from pipeline_eval.query.request import Source
from pipeline_eval.query.table import Column, Table, mentions, picks_columns

_CLOCK = re.compile(r"\d[T ]\d\d?:\d\d")
_POSITION_0 = re.compile(r"\[\s*0\s*\]")
_LAST_NAME = re.compile(r'(\w+|"(?:[^"]|"")+")\s*$')


@dataclass(frozen=True)
class ColumnTyper:
    """Works out what the user's SQL should see in each column of a table."""

    engine: Engine
    workspace: Workspace
    source: Source
    condition: str  # The user's filter or, `in_query`, a condition that holds the query and its filter.
    in_query: bool = False
    shown: Sequence[str] = ()  # The columns of a query that become labels and slices, and so keep their spelling.
    strings: Collection[str] = ()  # The columns that other tables of a query store as strings.

    def for_filter(self, table: Table) -> Table:
        """The table for `where`. The gate still reads its columns as they were written."""
        values = self._changed_values(table)
        if not values:
            return table
        kept = {column: f"pe_text_{at}" for at, column in enumerate(values) if column.kind not in ("float", "float32")}
        originals = "".join(f", pe_file.{DUCKDB.column(column)} AS {alias}" for column, alias in kept.items())
        sql = f"(SELECT *{_replacing(values)}{originals} FROM (SELECT * FROM {table.sql}) AS pe_file)"
        if name := _LAST_NAME.search(table.sql):  # `where` may qualify a column by its table.
            sql += f" AS {name[1]}"
        columns = [column._replace(stored_as=kept.get(column, column.stored_as)) for column in table.columns]
        return replace(table, sql=sql, columns=columns)

    def for_query(self, table: Table) -> str:
        """What a query reads in the place of a file."""
        rows = f"(SELECT * FROM {table.sql} WHERE {is_row(table)})" if table.delimited else table.sql
        values = self._changed_values(table)
        return f"(SELECT *{_replacing(values)} FROM {rows})" if values else rows

    def _changed_values(self, table: Table) -> dict[Column, str]:
        """The SQL of each column that is seen otherwise than it is stored."""
        values = {column: self._value(table, column) for column in table.columns if self._may_use(column)}
        return {column: value for column, value in values.items() if value != DUCKDB.column(column)}

    def _may_use(self, column: Column) -> bool:
        picked = column.kind in ("float", "float32") and picks_columns(self.condition)
        return picked or mentions(self.condition, column.name)

    def _value(self, table: Table, column: Column) -> str:
        ref = ColumnRef(DUCKDB.column(column), column, table.sql, table, self.source)
        if re.search(rf'(?i)\bisnan\s*\(\s*(\w+\.)?"?{re.escape(column.name)}\b', self.condition):
            raise GateError(
                f"NaN is missing in `where` and `query`. Write `{column.name} IS NULL` in place of isnan()."
            )
        match column.kind:
            case "text" if table.textual:
                usage = self._usage(ref)
                shown = column_key(column.name) in map(column_key, self.shown) or usage.renamed_to(self.shown)
                return typed_text(self.engine, ref, usage, shown=shown)
            case "date" | "naive" if _CLOCK.search(self.condition):
                return as_precise_as_literals(ref.sql, self._usage(ref))
            case "float" | "float32":
                return without_nan(ref.sql, self._type(ref.sql, table), self.condition)
            case "nested" | "other":
                return self._nested(ref)
        return ref.sql

    def _nested(self, ref: ColumnRef) -> str:
        kind = self._type(ref.sql, ref.table)
        # The gate's columns may be fields that the query unpacks, as with `SELECT m.*`.
        user_sql = " ".join([self.condition, *map(DUCKDB.identifier, self.shown)])
        name = "" if self._has_star() else ref.column.name
        if str(kind) != "JSON":
            self._refuse_position_0(ref, kind)
            return without_nan(ref.sql, kind, user_sql, name)
        if self._usage(ref).as_json:
            return ref.sql
        typed = typed_json(self.engine, ref, user_sql)
        self._refuse_position_0(ref, kind := self._type(typed, ref.table))
        value = without_nan("pe_value", kind, user_sql, name)
        return typed if value == "pe_value" else f"LIST_TRANSFORM([{typed}], lambda pe_value: {value})[1]"

    def _refuse_position_0(self, ref: ColumnRef, kind: Any) -> None:
        """DuckDB would give NULL for it in every row. A map may have the key 0."""
        if _POSITION_0.search(self.condition) and "MAP(" not in str(kind) and self._usage(ref).at_position_0:
            raise GateError(
                f"The SQL asks for position 0 of a list in {ref.column.name!r}. In `where` and `query`, lists count"
                " from 1."
            )

    def _has_star(self) -> bool:
        if not (self.in_query or picks_columns(self.condition)):
            return False
        return any(node["class"] == "STAR" for node in parsed(self.condition).expressions)

    def _usage(self, ref: ColumnRef) -> ColumnUsage:
        taken = [column.name for column in ref.table.columns] if self.in_query else []
        return ColumnUsage(self.condition, ref.column.name, taken, self.strings)

    def _type(self, value: str, table: Table) -> Any:
        return self.workspace.connection.sql(f"SELECT {value} FROM {table.sql}").types[0]


def _replacing(values: Mapping[Column, str]) -> str:
    return f" REPLACE ({', '.join(f'{value} AS {DUCKDB.column(column)}' for column, value in values.items())})"
