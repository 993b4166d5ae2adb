"""Open a request's tables, and find and read single columns in them."""

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any

from pipeline_eval.counting.subquery import SOURCE, TRUTH, Subquery
from pipeline_eval.counts.slices import ByValue
from pipeline_eval.counts.values import as_printed, canonical_text, column_key
from pipeline_eval.engines.base import MISSING_WORDS, ColumnRef, ColumnRequest, Engine, ParsedColumn
from pipeline_eval.errors import DataError, listed
from pipeline_eval.query.paths import roots
from pipeline_eval.query.request import Request
from pipeline_eval.query.scan import Fault, Field
from pipeline_eval.query.table import find_path, match_pattern, picks_columns
from pipeline_eval.query.variables import with_values

_BY_ROW = "(?i)random|uuid|nextval|#"
_DECIMAL_COMMA = r"^(\s*-?[0-9]+),([0-9]+\s*)$"


class Tables:
    """A request's source and truth, and the faults that reading their columns may meet.

    With `only_rows`, every column of a text file is read, to leave out its empty lines and repeated headers. With
    `preaggregate`, the engine may first replace rows that are alike with one row and their number.
    """

    def __init__(
        self, engine: Engine, request: Request, *, only_rows: bool = False, preaggregate: bool = False
    ) -> None:
        self.engine, self.request, self.dialect = engine, request, engine.dialect
        where = request.where and with_values(request.where, request.sql_values, self.dialect)
        required, optional = request.source_columns, request.other_columns
        if not request.truth:
            required, optional = required + optional, []
        by_row = request.truth or request.id or request.count or request.cost_columns or _needs_rows(where)
        grouped = preaggregate and not (by_row or request.by_class or request.extract or request.design.cluster)
        needs = self._needs(required, optional)._replace(
            where=where, window=request.window.with_preview, may_preaggregate=grouped
        )
        self.faults: list[Fault] = []
        self.only_rows = only_rows or request.multilabel  # Its counts would not show an empty line or a header.
        self.source = Subquery(engine, SOURCE, request.source, needs, self.faults, only_rows=self.only_rows)
        self.truth = None
        if truth := request.truth:
            elsewhere = [name for name in optional if not self.source.table.find(name)]
            needs = self._needs([request.actual, *truth.key.values(), *filter(None, [truth.time])], elsewhere)
            self.truth = Subquery(engine, TRUTH, truth.source, needs, self.faults, only_rows=True)

    @property
    def column_names(self) -> list[str]:
        tables = [side.table for side in (self.source, self.truth) if side]
        return [name for table in tables for name in (*(column.name for column in table.columns), *table.unread)]

    def is_pattern(self, name: str) -> bool:
        return self.request.by_class and "*" in name

    def matching(self, side: Subquery, pattern: str) -> dict[str, ColumnRef]:
        """The columns of a pattern, without those that the gate names for something else or by a longer pattern."""
        request = self.request
        named = {request.actual, *request.source_columns, *request.other_columns}
        taken = set(map(column_key, named))
        on_this_side = {request.actual} if side is self.truth else named - ({request.actual} if self.truth else set())
        for other in filter(self.is_pattern, on_this_side - {pattern}):
            shared = [
                c.name for c in side.table.columns if match_pattern(pattern, c.name) and match_pattern(other, c.name)
            ]
            if shared and len(other) == len(pattern):
                raise DataError(f"Both {pattern!r} and {other!r} match {listed(shared, 3)}. Give each its own columns.")
            taken |= set(map(column_key, shared)) if len(other) > len(pattern) else set()
        return side.matching(pattern, taken)

    def _needs(self, required: list[str], optional: list[str]) -> ColumnRequest:
        names = [name for name in required if not self.is_pattern(name)]
        paths = [name for name in names if roots(name)]
        return ColumnRequest(
            [name for name in names if name not in paths],
            [*optional, *paths, *(root for name in (*paths, *optional) for root in roots(name))],
            shown=_shown_columns(self.request),
            everything=names != required,
            paths=paths,
        )

    def find(self, name: str) -> ColumnRef:
        """A column of the source or, failing that, of the truth. A column of the whole name wins over a path."""
        sides = [side for side in (self.source, self.truth) if side]
        having = [side for side in sides if side.table.find(name)]
        having += [side for side in sides if find_path(name, side.table.columns, side.table.label)]
        return (having or sides)[0].require(name)

    def side_of(self, ref: ColumnRef) -> Subquery:
        return self.truth if self.truth and ref.relation.endswith(f" AS {self.truth.alias}") else self.source

    def field(self, name: str, ref: ColumnRef, sql: str | None = None) -> Field:
        from_truth = self.side_of(ref) is not self.source
        return Field(name, sql or self.engine.exact(ref), ref.column.name, _decoder(ref), from_truth)

    def fault(self, condition: str | None, ref: ColumnRef, message: str) -> None:
        if condition:
            self.faults.append(Fault.in_column(ref.table, ref.column.name, condition, ref.sql, message))

    def number(self, ref: ColumnRef) -> ParsedColumn:
        parsed = self._json_number(ref) if ref.column.in_json else self.engine.as_number(ref)
        cure = "Correct it, remove any unit, or set `decimal`."
        self.fault(parsed.unreadable, ref, "holds {}, which cannot be read as a number. " + cure)
        return parsed

    def _json_number(self, ref: ColumnRef) -> ParsedColumn:
        assert self.dialect.nested
        sql = self.dialect.nested.number.format(ref.sql)
        return ParsedColumn(sql, "float", f"({sql} IS NULL AND LOWER(TRIM({ref.sql})) NOT IN ({MISSING_WORDS}))")

    def number_or_null(self, number: ParsedColumn) -> str:
        return number.sql if number.kind == "number" else self.dialect.unless_nan(number.sql)

    def time(self, ref: ColumnRef) -> ParsedColumn:
        parsed = self.engine.as_time(ref)
        self.fault(parsed.unreadable, ref, "holds {}, which is no date or time. Correct it, or set `time_format`.")
        return parsed

    def moment(self, moment: datetime, time: ParsedColumn, *, round_up: bool) -> str:
        """A moment as a literal to compare a column of times with. For a column of dates it is rounded to a day."""
        wall = moment.astimezone(UTC if time.kind == "instant" else self.request.window.zone).replace(tzinfo=None)
        day = (wall + (timedelta(days=1, microseconds=-1) if round_up else timedelta())).date()
        text = day.isoformat() if time.kind == "date" else wall.isoformat(" ")
        return self.dialect.time_literal[time.kind].format(text)


def _shown_columns(request: Request) -> list[str]:
    """The columns whose values a result shows as they are spelled: labels and slices."""
    labels = [request.actual, *(model.predicted for model in request.models if model.predicted)]
    return labels + [part.column for part in request.column_slices if isinstance(part, ByValue)]


def _needs_rows(where: str | None) -> bool:
    """Whether a filter may tell rows with alike values apart, or would take their number for one of the columns."""
    return bool(where and (re.search(_BY_ROW, where) or picks_columns(where)))


def _decoder(ref: ColumnRef) -> Callable[[Any], str | None]:
    """From a column's values to their text, which depends on a few types that drivers do not keep."""
    if ref.column.kind == "float32":
        return lambda value: canonical_text(value if value is None else as_printed(value))
    if ref.column.kind == "bool":
        return lambda value: canonical_text(value if value is None else bool(value))
    if ref.table.decimal_comma:
        return lambda value: canonical_text(
            re.sub(_DECIMAL_COMMA, r"\1.\2", value) if isinstance(value, str) else value
        )
    return canonical_text
