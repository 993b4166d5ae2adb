"""Columns as the user's `where` and `query` see them, which is alike for every format.

Text becomes numbers and times, JSON becomes records and lists, and NaN becomes NULL.
"""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from pipeline_eval.counts.values import column_key
from pipeline_eval.engines.base import ColumnRef
from pipeline_eval.engines.embedded.files.non_rows import is_row
from pipeline_eval.engines.embedded.text_columns import spellings
from pipeline_eval.engines.embedded.user_sql.json_types import typed_json
from pipeline_eval.engines.embedded.user_sql.nan import without_nan
from pipeline_eval.engines.embedded.user_sql.syntax import parsed
from pipeline_eval.engines.embedded.user_sql.usage import Usage
from pipeline_eval.errors import GateError
from pipeline_eval.query.dialects import DUCKDB
from pipeline_eval.query.request import Request, Source
from pipeline_eval.query.table import Column, Table, mentions, picks_columns

if TYPE_CHECKING:
    from pipeline_eval.engines.embedded.engine import Embedded

_CLOCK = re.compile(r"\d[T ]\d\d?:\d\d")
_POSITION_0 = re.compile(r"\[\s*0\s*\]")
_LAST_NAME = re.compile(r'(\w+|"(?:[^"]|"")+")\s*$')


def for_filter(engine: "Embedded", table: Table, source: Source, where: str) -> Table:
    """The table for `where`. The gate still reads its own columns as they were written."""
    values = _Reader(engine, table, source, where).values()
    if not values:
        return table
    kept = {column: f"pe_text_{at}" for at, column in enumerate(values) if column.kind not in ("float", "float32")}
    originals = "".join(f", pe_file.{_name(column)} AS {alias}" for column, alias in kept.items())
    sql = f"(SELECT *{_replacing(values)}{originals} FROM (SELECT * FROM {table.sql}) AS pe_file)"
    if name := _LAST_NAME.search(table.sql):  # `where` may qualify a column by its table.
        sql += f" AS {name[1]}"
    columns = [column._replace(stored_as=kept.get(column, column.stored_as)) for column in table.columns]
    return replace(table, sql=sql, columns=columns)


def for_query(engine: "Embedded", table: Table, source: Source, condition: str, strings: Collection[str] = ()) -> str:
    """What a query reads in the place of a file. Columns that become the gate's labels and slices keep their spelling.

    `condition` holds the query and its filter. `strings` names the columns that other tables store as strings.
    """
    reader = _Reader(engine, table, source, condition, in_query=True, strings=strings)
    rows = f"(SELECT * FROM {table.sql} WHERE {is_row(table)})" if table.delimited else table.sql
    values = reader.values()
    return f"(SELECT *{_replacing(values)} FROM {rows})" if values else rows


class _Reader:
    """Works out what the user's SQL should see in each column of a table."""

    def __init__(
        self,
        engine: "Embedded",
        table: Table,
        source: Source,
        condition: str,
        *,
        in_query: bool = False,
        strings: Collection[str] = (),
    ) -> None:
        self._engine, self._table, self._source, self._condition = engine, table, source, condition
        self._in_query, self._strings = in_query, strings
        self._shown = _shown_columns(engine.request) if in_query else []
        self._taken = [column.name for column in table.columns] if in_query else []

    def values(self) -> dict[Column, str]:
        """The SQL of each column that is seen otherwise than it is stored."""
        values = {column: self._value(column) for column in self._table.columns if self._may_use(column)}
        return {column: value for column, value in values.items() if value != _name(column)}

    def _may_use(self, column: Column) -> bool:
        picked = column.kind in ("float", "float32") and picks_columns(self._condition)
        return picked or mentions(self._condition, column.name)

    def _value(self, column: Column) -> str:
        place = ColumnRef(_name(column), column, self._table.sql, self._table, self._source)
        match column.kind:
            case "text" if self._table.textual:
                usage = self._usage(column)
                shown = column_key(column.name) in map(column_key, self._shown) or usage.renamed_to(self._shown)
                return spellings.typed(self._engine, place, usage, shown=shown)
            case "date" | "naive" if _CLOCK.search(self._condition):
                return spellings.as_precise_as_literals(place.sql, self._usage(column))
            case "float" | "float32":
                return without_nan(place.sql, self._type(place.sql), self._condition)
            case "nested" | "other":
                return self._nested(place)
        return place.sql

    def _nested(self, place: ColumnRef) -> str:
        column, kind = place.column, self._type(place.sql)
        # The gate's columns may be fields that the query unpacks, as with `SELECT m.*`.
        user_sql = " ".join([self._condition, *map(DUCKDB.identifier, self._shown)])
        name = "" if self._has_star() else column.name
        if str(kind) != "JSON":
            self._refuse_position_0(column, kind)
            return without_nan(place.sql, kind, user_sql, name)
        if self._usage(column).as_json:
            return place.sql
        typed = typed_json(self._engine, place, user_sql)
        self._refuse_position_0(column, kind := self._type(typed))
        value = without_nan("pe_value", kind, user_sql, name)
        return typed if value == "pe_value" else f"LIST_TRANSFORM([{typed}], lambda pe_value: {value})[1]"

    def _refuse_position_0(self, column: Column, kind: Any) -> None:
        """DuckDB would give NULL for it in every row. A map may have the key 0."""
        if _POSITION_0.search(self._condition) and "MAP(" not in str(kind) and self._usage(column).at_position_0:
            raise GateError(
                f"The SQL asks for position 0 of a list in {column.name!r}. In `where` and `query`, lists count from 1."
            )

    def _has_star(self) -> bool:
        if not (self._in_query or picks_columns(self._condition)):
            return False
        return any(node["class"] == "STAR" for node in parsed(self._condition).expressions)

    def _usage(self, column: Column) -> Usage:
        return Usage(self._condition, column.name, self._taken, self._strings)

    def _type(self, value: str) -> Any:
        return self._engine.session.connection.sql(f"SELECT {value} FROM {self._table.sql}").types[0]


def _shown_columns(request: Request) -> list[str]:
    """The names of the columns whose values the result shows: labels and slices."""
    models = [model for model in (request.model, request.champion) if model]
    labels = [request.actual, *(model.column for model in models if not model.scored)]
    return labels + [part.column for grouping in request.groupings for part in grouping if not part.period]


def _name(column: Column) -> str:
    return DUCKDB.identifier(column.stored_as or column.name)


def _replacing(values: Mapping[Column, str]) -> str:
    return f" REPLACE ({', '.join(f'{value} AS {_name(column)}' for column, value in values.items())})"
