"""Bind the columns that a gate names to an engine's tables."""

import math
import re
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any

from pipeline_eval.counting.key_columns import id_key, is_placeholder, join_key
from pipeline_eval.counts.model import CANDIDATE, MODEL_NAMES
from pipeline_eval.counts.slices import ByPeriod, ByValue, Slice
from pipeline_eval.counts.values import as_printed, canonical_text, float32
from pipeline_eval.engines.base import ColumnRef, ColumnRequest, Engine, ParsedColumn
from pipeline_eval.engines.embedded.files.non_rows import is_row
from pipeline_eval.engines.errors import attribute_to_user_sql
from pipeline_eval.query.dialects import double
from pipeline_eval.query.repeats import Repeats
from pipeline_eval.query.request import Model, Request, Source
from pipeline_eval.query.scan import Fault, Field, KeyColumn, ModelFields, Scan, render
from pipeline_eval.query.table import REPEATS, Column, picks_columns
from pipeline_eval.query.variables import with_values
from pipeline_eval.query.window import DAY, bucket_seconds, period_name

_LARGEST = "1e150"  # Its square is still a finite float.
_BY_ROW = re.compile(r"random|uuid|nextval|#", re.IGNORECASE)
_DECIMAL_COMMA = re.compile(r"^(\s*-?[0-9]+),([0-9]+\s*)$")


class _Subquery:
    """The source or the truth, opened and filtered, as a named subquery."""

    def __init__(self, engine: Engine, alias: str, source: Source, needs: ColumnRequest, *, only_rows: bool) -> None:
        self.alias, self.source, self._dialect = alias, source, engine.dialect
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
        self.relation = f"(SELECT * FROM {self.table.sql}{where}) AS {alias}"

    def ref(self, column: Column) -> ColumnRef:
        return ColumnRef(f"{self.alias}.{self._dialect.column(column)}", column, self.relation, self.table, self.source)

    def require(self, name: str) -> ColumnRef:
        return self.ref(self.table.require(name))

    def with_key(self, key: list[KeyColumn]) -> tuple[str, list[KeyColumn]]:
        """The subquery with the key's values as columns of its own, and the key as those columns."""
        if not key:
            return self.relation, key
        named = {f"pe_key_{at}": column for at, column in enumerate(key, 1)}
        values = {name: column.value for name, column in named.items()}
        relation = render("with_columns", relation=self.relation, alias=self.alias, columns=values)
        return relation, [column._replace(value=f"{self.alias}.{name}") for name, column in named.items()]


class ColumnBinder:
    """Opens a request's tables, and writes the SQL that reads each of its columns.

    With `only_rows`, every column of a text file is read, to leave out its empty lines and repeated headers. With
    `preaggregate`, the engine may first replace rows that are alike with one row and their number.
    """

    def __init__(
        self, engine: Engine, request: Request, *, only_rows: bool = False, preaggregate: bool = False
    ) -> None:
        self.engine, self.request, self.dialect = engine, request, engine.dialect
        where = request.where and with_values(request.where, request.vars, self.dialect)
        required, optional = request.source_columns, request.other_columns
        if not request.truth:
            required, optional = required + optional, []
        row_by_row = request.truth or request.id or request.count or request.cost_columns or _needs_rows(where)
        shown = _shown_columns(request)
        needs = ColumnRequest(required, optional, where, shown, request.window, preaggregate and not row_by_row)
        self.source = _Subquery(engine, "p", request.source, needs, only_rows=only_rows)
        self.truth = None
        if truth := request.truth:
            elsewhere = [name for name in optional if not self.source.table.find(name)]
            needs = ColumnRequest([request.actual, *truth.key], elsewhere, shown=shown)
            self.truth = _Subquery(engine, "t", truth.source, needs, only_rows=True)
        self.faults: list[Fault] = []

    def scan(self) -> Scan:
        request = self.request
        time, window, immature = self._window()
        actual = self._field("actual", (self.truth or self.source).require(request.actual))
        models = [self._model(model, at) for at, model in enumerate(request.models)]
        parts = dict.fromkeys(part for grouping in request.groupings for part in grouping)
        slices = {part: self._slice(part, f"slice_{at}") for at, part in enumerate(parts)}
        count = self._count()
        costs = [self._cost(column, f"cost_{at}") for at, column in enumerate(request.cost_columns)]
        weight, no_weight = self._weight()
        key, truth_key = self._keys()
        source, key = self.source.with_key(key)
        truth, truth_key = self.truth.with_key(truth_key) if self.truth else (None, [])
        other_id = request.id if request.needs_repeated_ids and not request.id_is_key else None
        scan = Scan(
            dialect=self.dialect,
            source=source,
            truth=truth,
            join=self._join(key, truth_key),
            key=key,
            truth_key=truth_key,
            other_id=id_key(self.engine, self._find(other_id)).value if other_id else None,
            window=window,
            time=time,
            immature=immature,
            actual=actual,
            models=models,
            slices=slices,
            count=count,
            costs=costs,
            weight=weight,
            id=None,
            faults=self.faults,
            no_weight=no_weight,
        )
        # Two rows of one key may differ in their id and still be alike, so it is added last.
        return replace(scan, superseded=self._superseded(scan), id=self._id())

    def _keys(self) -> tuple[list[KeyColumn], list[KeyColumn]]:
        """The key's columns in the source, and in the truth if there is one."""
        names, truth = self.request.key, self.request.truth
        if not (self.truth and truth):
            return [id_key(self.engine, self.source.require(name)) for name in names], []
        options = {"loosely": truth.match == "loose", "composite": len(names) > 1}
        pairs = [join_key(self.engine, self.source.require(n), self.truth.require(n), **options) for n in names]
        return [ours for ours, _ in pairs], [theirs for _, theirs in pairs]

    def _join(self, key: list[KeyColumn], truth_key: list[KeyColumn]) -> list[tuple[str, str]]:
        """Pairs of expressions, on the source and on the truth, that must all be equal."""
        if not (self.truth and (truth := self.request.truth)):
            return []
        join = [(ours.value, theirs.value) for ours, theirs in zip(key, truth_key, strict=True)]
        if self.dialect.joins_by_index and truth.match != "loose":
            join += [(self.source.require(name).sql, self.truth.require(name).sql) for name in truth.key]
        return join

    def _superseded(self, scan: Scan) -> str | None:
        """The condition under which `repeats` leaves a row out."""
        request = self.request
        if not (request.keeps_one_per_key and scan.time):
            return None
        repeats = Repeats(str(request.repeats), [column.value for column in scan.key], scan.time, scan.immature)
        for ref in map(self.source.require, request.key):
            placeholder = is_placeholder(self.dialect, ref)
            self._fault(
                placeholder and f"{placeholder} AND {repeats.superseded()}",
                ref,
                "holds {} in several rows. It may stand for no key, and `repeats` would keep only one of them. Make it"
                " NULL or another value in a `query`, or set `repeats` to `all`.",
            )
        self._fault(
            repeats.tied([field.sql for field in scan.fields if not field.from_truth]),
            self.source.require(str(request.window.column)),
            f"holds {{}} in two rows of one key that differ, so neither is the {request.repeats}. Name a finer"
            " `time`, or keep one of them with a `query`.",
        )
        return repeats.superseded()

    def _find(self, name: str) -> ColumnRef:
        """A column of the source or, failing that, of the truth."""
        if self.truth and not self.source.table.find(name) and (column := self.truth.table.find(name)):
            return self.truth.ref(column)
        return self.source.require(name)

    def _field(self, name: str, ref: ColumnRef, sql: str | None = None) -> Field:
        from_truth = ref.relation != self.source.relation
        return Field(name, sql or self.engine.exact(ref), ref.column.name, _decoder(ref), from_truth)

    def _fault(self, condition: str | None, ref: ColumnRef, message: str) -> None:
        if condition:
            named = f"{ref.table.label}: the column {ref.column.name!r} ".replace("{}", "{ }")
            self.faults.append(Fault(condition, ref.sql, named + message))

    def _number(self, ref: ColumnRef) -> ParsedColumn:
        parsed = self.engine.as_number(ref)
        cure = "Correct it, remove any unit, or set `decimal`."
        self._fault(parsed.unreadable, ref, "holds {}, which cannot be read as a number. " + cure)
        return parsed

    def _number_or_null(self, number: ParsedColumn) -> str:
        return number.sql if number.kind == "number" else self.dialect.unless_nan(number.sql)

    def _time(self, ref: ColumnRef) -> ParsedColumn:
        parsed = self.engine.as_time(ref)
        self._fault(parsed.unreadable, ref, "holds {}, which is no date or time. Correct it, or set `time_format`.")
        return parsed

    def _model(self, model: Model, position: int) -> ModelFields:
        ref, name = self.source.require(model.column), MODEL_NAMES[position]
        if not model.scored:
            return ModelFields(self._field(name, ref))
        number = self._number(ref)
        score = self._field("score" if position == CANDIDATE else f"{name}_score", ref, self._number_or_null(number))
        cutoff = double(_float32_cutoff(model.threshold) if number.kind == "float32" else model.threshold)
        side = f"CASE WHEN pe_{score.name} >= {cutoff} THEN 1 WHEN pe_{score.name} < {cutoff} THEN 0 END"
        return ModelFields(Field(name, side, decode=lambda value: None if value is None else bool(value)), score)

    def _count(self) -> Field | None:
        if self.source.table.preaggregated:
            return self._field("count", self.source.ref(Column(REPEATS, "number")))
        if not self.request.count:
            return None
        ref = self._find(self.request.count)
        n = self._number(ref).sql
        not_whole = f"CASE WHEN {n} BETWEEN 0 AND 9e15 THEN {n} - FLOOR({n}) ELSE 1 END <> 0"
        self._fault(not_whole, ref, "holds {}. A count is a whole number from 0 to 9e15, never negative or missing.")
        return self._field("count", ref, n)

    def _cost(self, column: str, name: str) -> Field:
        ref = self._find(column)
        cost = self._number(ref).sql
        return self._field(name, ref, f"CASE WHEN {cost} BETWEEN 0 AND {_LARGEST} THEN {cost} END")

    def _weight(self) -> tuple[Field | None, str | None]:
        """The weight, and the condition for lacking one. That is a fault only in a row that is evaluated."""
        if not self.request.weight:
            return None, None
        ref = self._find(self.request.weight)
        weight = self._number_or_null(self._number(ref))
        unusable = f"{weight} NOT BETWEEN 0 AND {_LARGEST}"
        self._fault(unusable, ref, "holds {}. A weight is a finite number, never negative.")
        return self._field("weight", ref, f"COALESCE({weight}, 1)"), f"{weight} IS NULL"

    def _id(self) -> Field | None:
        if not self.request.id:
            return None
        ref = self._find(self.request.id)
        sortable = ref.column.kind in ("number", "float", "text", "unknown")
        return self._field("id", ref, None if sortable else self.dialect.cast(ref.sql, "TEXT"))

    def _slice(self, part: Slice, name: str) -> Field:
        ref = self._find(part.column)
        if not isinstance(part, ByPeriod):
            return self._field(name, ref)
        time = self._time(ref)
        zone = self.request.window.zone if time.kind == "instant" else UTC
        span, sql = DAY, self.dialect.day.format(time.sql)
        if time.kind == "instant":
            span = bucket_seconds(zone)
            sql = f"FLOOR({self.dialect.cast(self.dialect.epoch.format(time.sql), 'DOUBLE')} / {span})"
        return self._field(name, ref, sql)._replace(
            decode=lambda n: None if n is None else period_name(float(n) * span, zone, part.period)
        )

    def _window(self) -> tuple[str | None, list[str], str | None]:
        """The time of a row, the conditions for being in the window, and the condition for being immature."""
        window = self.request.window
        if window.column is None:
            return None, [], None
        ref = self.source.require(window.column)
        if not (window.bounded or self.request.keeps_one_per_key):
            return None, [], None
        time = self._time(ref)
        cure = "so they cannot be placed in time. Fill them in, or leave them out with `where`."
        self._fault(f"{time.sql} IS NULL", ref, f"is missing in some rows, {cure}")

        def literal(moment: datetime, *, round_up: bool) -> str:
            wall = moment.astimezone(UTC if time.kind == "instant" else window.zone).replace(tzinfo=None)
            day = (wall + (timedelta(days=1, microseconds=-1) if round_up else timedelta())).date()
            text = day.isoformat() if time.kind == "date" else wall.isoformat(" ")
            return self.dialect.time_literal[time.kind].format(text)

        limits = [(">=", window.start), ("<", window.end)]
        inside = [f"{time.sql} {op} {literal(moment, round_up=True)}" for op, moment in limits if moment]
        newer = f"{time.sql} > {literal(window.mature_until, round_up=False)}" if window.mature_until else None
        return time.sql, inside, newer


def _shown_columns(request: Request) -> list[str]:
    """The columns whose values a result shows as they are spelled: labels and slices."""
    labels = [request.actual, *(model.column for model in request.models if not model.scored)]
    return labels + [part.column for grouping in request.groupings for part in grouping if isinstance(part, ByValue)]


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


def _float32_cutoff(cutoff: float) -> float:
    """The double that a 32-bit score must reach for its printed value to reach the cutoff."""
    nearest = float32(cutoff)
    return nearest if as_printed(nearest) >= cutoff else math.nextafter(nearest, math.inf)
