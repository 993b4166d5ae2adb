"""Open a request's tables, and find and read single columns in them."""

import re
from collections.abc import Callable, Collection, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from pipeline_eval.counting.nested_column import NestedColumn
from pipeline_eval.counts.slices import ByValue
from pipeline_eval.counts.values import as_printed, canonical_text, column_key
from pipeline_eval.engines.base import MISSING_WORDS, ColumnRef, ColumnRequest, Engine, ParsedColumn
from pipeline_eval.engines.embedded.files.non_rows import is_row
from pipeline_eval.engines.errors import attribute_to_user_sql
from pipeline_eval.errors import DataError, MissingColumn, listed
from pipeline_eval.query.paths import roots
from pipeline_eval.query.request import Request, Source
from pipeline_eval.query.scan import Fault, Field, KeyColumn, render
from pipeline_eval.query.table import Column, find_path, picks_columns, require_path
from pipeline_eval.query.variables import with_values

_BY_ROW = re.compile(r"random|uuid|nextval|#", re.IGNORECASE)
_DECIMAL_COMMA = re.compile(r"^(\s*-?[0-9]+),([0-9]+\s*)$")


class Subquery:
    """The source or the truth, opened and filtered, as a named subquery."""

    def __init__(
        self, engine: Engine, alias: str, source: Source, needs: ColumnRequest, faults: list[Fault], *, only_rows: bool
    ) -> None:
        self.alias, self.source, self._dialect = alias, source, engine.dialect
        self._engine, self._faults = engine, faults
        self._paths: dict[str, ColumnRef] = {}  # By name, since following a path may take a query.
        self._nested: dict[str, NestedColumn] = {}  # Where they lead, by the name of their column.
        with attribute_to_user_sql("query", source.query):
            self.table = engine.open(source, needs)
        filters = []
        if needs.where:
            filters.append(f"(\n{engine.filter(self.table, needs.where)}\n)")
            with attribute_to_user_sql("where", needs.where):
                engine.try_filter(self.table, filters[0])
        if only_rows and self.table.delimited:
            filters.append(is_row(self.table))
        where = f" WHERE {' AND '.join(filters)}" if filters else ""
        self.relation = f"(SELECT {self._selected(needs)} FROM {self.table.sql}{where}) AS {alias}"
        self._added: list[dict[str, str]] = []  # The columns that `add_columns` gives it, by subquery from within.
        self.layers = 0  # How often it has been given some.

    def _selected(self, needs: ColumnRequest) -> str:
        """Where a scan is billed, no engine is trusted to leave out the columns that the gate does not name."""
        if not self._dialect.bills_by_scan or needs.everything:
            return "*"
        columns = self.table.columns
        return ", ".join(self._dialect.column(columns[at]) for at in needs.positions_in(columns, self.table.label))

    def ref(self, column: Column) -> ColumnRef:
        return ColumnRef(f"{self.alias}.{self._dialect.column(column)}", column, self.relation, self.table, self.source)

    def require(self, name: str) -> ColumnRef:
        """The column of this name or, failing that, what it leads to as a path."""
        column, steps = require_path(name, self.table.columns, self.table.label)
        if not steps:
            return self.ref(column)
        if name not in self._paths:
            part = self.nested(self.ref(column)).follow(steps)
            self._paths[name], self._nested[part.name] = part.ref(), part
        return self._paths[name]

    def nested(self, ref: ColumnRef) -> NestedColumn:
        """One of its columns, to look into."""
        is_path = ref in self._paths.values()
        return self._nested[ref.column.name] if is_path else NestedColumn.of(self._engine, self._faults, ref)

    def computed(self, refs: Sequence[ColumnRef]) -> list[ColumnRef]:
        """The same columns, computed once for each row."""
        added = self.add_columns(f"part_{self.layers}", [ref.sql for ref in refs])
        relation = self._widened()
        return [ref._replace(sql=sql, relation=relation) for ref, sql in zip(refs, added, strict=True)]

    def matching(self, pattern: str, taken: Collection[str]) -> dict[str, ColumnRef]:
        """The columns that a pattern such as p_* matches, by what its * stands for. Those in `taken` are left out."""
        columns = [column for column in self.table.columns if column_key(column.name) not in taken]
        matches = ((_match(pattern, c.name), c) for c in columns)
        found = [(canonical_text(match[1]) or match[1], self.ref(column)) for match, column in matches if match]
        if not found or len(dict(found)) < len(found):
            problem = "two columns for one class" if found else "no column"
            names = listed(column.name for column in self.table.columns)
            raise MissingColumn(
                f"{self.table.label} has {problem} that {pattern!r} matches. Its columns are {names}.", pattern
            )
        return dict(found)

    def add_columns(self, prefix: str, values: Sequence[str]) -> list[str]:
        """Compute some values once for each row, and give the SQL that refers to them.

        They go just outside the added columns that they use, since SQLite allows few subqueries within each other.
        """
        named = {f"pe_{prefix}_{at}": value for at, value in enumerate(values, 1)}
        if named:
            self.layers += 1
            used = set(re.findall(r"\bpe_\w+", " ".join(values)))
            depth = max((at for at, layer in enumerate(self._added, 1) if used & layer.keys()), default=0)
            if depth == len(self._added):
                self._added.append({})
            self._added[depth] |= named
        return [f"{self.alias}.{name}" for name in named]

    def _widened(self) -> str:
        relation, fence = self.relation, self._dialect.nested and self._dialect.nested.fence
        for columns in self._added:
            relation = render("with_columns", relation=relation, alias=self.alias, columns=columns)
            if fence and any(name.startswith("pe_part_") for name in columns):
                relation = f"(SELECT * FROM {relation} {fence}) AS {self.alias}"
        return relation

    def with_key(self, key: list[KeyColumn]) -> tuple[str, list[KeyColumn]]:
        """The subquery with all its added columns, among them the key's values, and the key as those columns."""
        names = self.add_columns("key", [column.value for column in key])
        return self._widened(), [column._replace(value=name) for name, column in zip(names, key, strict=True)]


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
        self.positional: set[str] = set()  # The columns whose lists have turned out to hold a value for each class.
        self.only_rows = only_rows or request.multilabel  # Its counts would not show an empty line or a header.
        self.source = Subquery(engine, "p", request.source, needs, self.faults, only_rows=self.only_rows)
        self.truth = None
        if truth := request.truth:
            elsewhere = [name for name in optional if not self.source.table.find(name)]
            needs = self._needs([request.actual, *truth.key.values(), *filter(None, [truth.time])], elsewhere)
            self.truth = Subquery(engine, "t", truth.source, needs, self.faults, only_rows=True)

    def is_pattern(self, name: str) -> bool:
        return self.request.by_class and "*" in name

    def matching(self, side: Subquery, pattern: str) -> dict[str, ColumnRef]:
        """The columns of a pattern, without those that the gate names for something else or by a longer pattern."""
        request = self.request
        named = {request.actual, *request.source_columns, *request.other_columns}
        taken = set(map(column_key, named))
        on_this_side = {request.actual} if side is self.truth else named - ({request.actual} if self.truth else set())
        for other in filter(self.is_pattern, on_this_side - {pattern}):
            shared = [c.name for c in side.table.columns if _match(pattern, c.name) and _match(other, c.name)]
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
            named = f"{ref.table.label}: the column {ref.column.name!r} ".replace("{}", "{ }")
            self.faults.append(Fault(condition, ref.sql, named + message))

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


def _match(pattern: str, name: str) -> re.Match[str] | None:
    before, _, after = map(re.escape, pattern.strip().partition("*"))
    return re.fullmatch(f"{before}(.+){after}", name.strip(), re.IGNORECASE | re.DOTALL)


def _shown_columns(request: Request) -> list[str]:
    """The columns whose values a result shows as they are spelled: labels and slices."""
    labels = [request.actual, *(model.predicted for model in request.models if model.predicted)]
    return labels + [part.column for part in request.column_slices if isinstance(part, ByValue)]


def _needs_rows(where: str | None) -> bool:
    """Whether a filter may tell rows with alike values apart, or would take their number for one of the columns."""
    return bool(where and (_BY_ROW.search(where) or picks_columns(where)))


def _decoder(ref: ColumnRef) -> Callable[[Any], str | None]:
    """From a column's values to their text, which depends on a few types that drivers do not keep."""
    if ref.column.kind == "float32":
        return lambda value: canonical_text(value if value is None else as_printed(value))
    if ref.column.kind == "bool":
        return lambda value: canonical_text(value if value is None else bool(value))
    if ref.table.decimal_comma:
        return lambda value: canonical_text(_DECIMAL_COMMA.sub(r"\1.\2", value) if isinstance(value, str) else value)
    return canonical_text
