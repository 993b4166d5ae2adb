"""Find the columns to search, and tell from the first rows how to read each: as values, numbers or times."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC
from typing import NamedTuple

from pipeline_eval.counts.slices import ByValue, Slice
from pipeline_eval.counts.values import column_key
from pipeline_eval.engines.base import ColumnRef, ParsedColumn, Row
from pipeline_eval.errors import DataError, nearest
from pipeline_eval.explain.labels import GIVES_AWAY, is_among, label_columns
from pipeline_eval.explain.rows import MOST_AT_ONCE, JudgedRows
from pipeline_eval.explain.scales import Scale
from pipeline_eval.query.dialects import double
from pipeline_eval.query.scan import render

IDS = "it holds ids or free text"
FEW_VALUES = 12  # Up to so many numbers are values, and more are ranges.
MOST_COLUMNS = 500
_FIRST_ROWS = 10_000
_LIKE_A_TIME = "LENGTH({0}) >= 6 AND ({0} LIKE '%1%' OR {0} LIKE '%2%')"  # At least as much as 3/4/26.
_LIKE_AN_ADDRESS = "{0} LIKE '%_@_%._%'"
_WITH_A_YEAR = r"(?s).*\d\d\d\d.*"  # Without `time_format`, no other text is read as a time.
_MOST_UNREADABLE = 0.05  # For each number or time. Such values, as `unknown` among amounts, count as missing.
_LONGEST = 100  # The mean length past which values are free text.
_CODE = re.compile(r"(?i:(\b|_)(id|code|zip|sku|key))$|[a-z](Id|ID|Code)$")  # Its numbers are names, and have no order.
_TIMES = ("date", "naive", "instant")
_LARGEST = 1e300
_FIRST_HOUR, _LAST_HOUR = -17_000_000, 70_000_000  # Within the years that Python has.


class Reading(NamedTuple):
    """How one column is read from a row."""

    ref: ColumnRef
    value: ParsedColumn  # Text, or a finite number.
    scale: Scale | None = None  # None for text.
    is_slice: bool = False  # Whether the gate slices by it, so that it is always searched.

    @property
    def name(self) -> str:
        return self.ref.column.name.strip()


class _Texts(NamedTuple):
    """A column's values in the first rows, as `_text_measures` has them."""

    rows: int
    distinct: int
    mean_length: float | None
    like_times: int
    email_addresses: int

    @property
    def are_names(self) -> bool:
        are_ids = self.distinct > max(FEW_VALUES, self.rows / 2) or self.email_addresses > 0
        return not are_ids and (self.mean_length or 0) <= _LONGEST

    @property
    def may_be_times(self) -> bool:
        """Trying to read them as times can take a scan."""
        return self.distinct > FEW_VALUES and self.like_times > 0


class ColumnChoice:
    """The `readings` of the columns to search, and why each other one is `left_out`."""

    def __init__(self, rows: JudgedRows, named: Sequence[str] | None, slices: Sequence[Slice]) -> None:
        self._rows, self._engine, self._dialect = rows, rows.engine, rows.dialect
        self._slices = {column_key(part.column): part for part in slices}
        self.left_out: dict[str, str] = {}
        refs = list({ref.sql: ref for ref in self._refs(named)}.values())
        self.left_out |= {ref.column.name: f"only {MOST_COLUMNS} columns are searched" for ref in refs[MOST_COLUMNS:]}
        self.readings = list(self._readings(refs[:MOST_COLUMNS]))

    def _refs(self, named: Sequence[str] | None) -> Iterator[ColumnRef]:
        tables, request = self._rows.tables, self._rows.request
        labels = label_columns(request)
        known = [column.name for column in tables.source.table.columns if column.name.strip()]
        if named is None:
            own = [*labels, *request.key, request.id, request.design.cluster, request.count, request.weight]
            named = [name for name in known if not is_among(name, own, tables.is_pattern)]
        for name in [*(part.column for part in self._slices.values()), *named]:
            try:
                ref = tables.find(name)
            except DataError:
                is_known = column_key(name) in map(column_key, known)
                absent = f"there is no such column. {nearest(name, known).rstrip('.')}"
                self.left_out[name] = "several columns have this name" if is_known else absent
                continue
            if is_among(name, labels, tables.is_pattern):
                self.left_out[name] = GIVES_AWAY
            elif ref.column.kind in ("nested", "other"):
                self.left_out[name] = "it holds no plain text, number or time"
            else:
                yield ref

    def _readings(self, refs: Sequence[ColumnRef]) -> Iterator[Reading]:
        numbers = self._parsed([ref for ref in refs if self._may_be_numbers(ref)], self._rows.tables.number)
        others = {ref.sql: self._text(ref) for ref in refs if ref.sql not in numbers}
        looks = self._look(list(others.values()), *self._text_measures())
        texts = dict(zip(others, map(_Texts._make, looks), strict=True))
        maybe_times = [r for r in refs if r.column.kind in _TIMES or (r.sql in texts and texts[r.sql].may_be_times)]
        times = self._parsed(maybe_times, self._engine.as_time)
        for ref in refs:
            part = self._slices.get(column_key(ref.column.name))
            if (time := times.get(ref.sql)) and not (isinstance(part, ByValue) and ref.column.kind == "text"):
                zone = self._rows.request.window.zone if time.kind == "instant" else UTC
                yield Reading(ref, self._hours(time), Scale(1, zone, time.kind == "instant"), bool(part))
            elif number := numbers.get(ref.sql):
                yield Reading(ref, _within(number, -_LARGEST, _LARGEST), Scale(), bool(part))
            elif part or texts[ref.sql].are_names:
                yield Reading(ref, ParsedColumn(others[ref.sql], "text"), None, bool(part))
            else:
                self.left_out[ref.column.name] = IDS

    def _text_measures(self) -> list[str]:
        dialect, like_a_time = self._dialect, _LIKE_A_TIME
        if dialect.matches and not any(source.time_format for source in self._rows.request.sources):
            like_a_time += " AND " + dialect.matches.format("{0}", dialect.literal(_WITH_A_YEAR))
        counts = [f"COUNT(CASE WHEN {test} THEN 1 END)" for test in (like_a_time, _LIKE_AN_ADDRESS)]
        return ["COUNT({})", "COUNT(DISTINCT {})", "AVG(LENGTH({}) * 1e0)", *counts]

    def _text(self, ref: ColumnRef) -> str:
        text = self._dialect.as_text(ref.sql, ref.column.kind)
        return self._dialect.exact_text.format(text)

    def _may_be_numbers(self, ref: ColumnRef) -> bool:
        column = ref.column
        is_name = _CODE.search(column.name.strip()) or isinstance(self._slices.get(column_key(column.name)), ByValue)
        if column.kind in ("float", "float32") or (column.kind == "number" and not is_name):
            return True
        return not is_name and (
            column.kind == "unknown" or column.in_json or (column.kind == "text" and ref.table.textual)
        )

    def _parsed(self, refs: Sequence[ColumnRef], parse: Callable[[ColumnRef], ParsedColumn]) -> dict[str, ParsedColumn]:
        """By their SQL, the columns that can be parsed in all of the first rows or, if they vary, in nearly all."""
        parsed = {}
        for ref in refs:
            with suppress(DataError):
                parsed[ref.sql] = parse(ref)
        doubtful = {sql: each for sql, each in parsed.items() if each.unreadable}
        values = [v for each in doubtful.values() for v in (f"CASE WHEN {each.unreadable} THEN 1 END", each.sql)]
        sizes = self._look(values, "COUNT({})", "COUNT(DISTINCT {})")
        unreadable = {
            sql
            for sql, (faults, _), (rows, distinct) in zip(doubtful, sizes[::2], sizes[1::2], strict=True)
            if faults > (_MOST_UNREADABLE * rows if distinct > FEW_VALUES else 0)
        }
        return {sql: each for sql, each in parsed.items() if sql not in unreadable}

    def _hours(self, time: ParsedColumn) -> ParsedColumn:
        dialect = self._dialect
        if time.kind == "instant":
            hours = f"FLOOR({dialect.cast(dialect.epoch.format(time.sql), 'DOUBLE')} / 3600)"
        else:
            hour = "0" if time.kind == "date" else dialect.hour.format(time.sql)
            hours = dialect.cast(f"{dialect.day.format(time.sql)} * 24 + {hour}", "DOUBLE")
        return _within(ParsedColumn(hours, "number"), _FIRST_HOUR, _LAST_HOUR)

    def _look(self, values: Sequence[str], *measures: str) -> list[Row]:
        """Some measures of each value in the first rows."""
        found: Row = ()
        for at in range(0, len(values), MOST_AT_ONCE):
            some = values[at : at + MOST_AT_ONCE]
            found += self._engine.fetch_one(
                render("look", scan=self._rows.scan, values=some, measures=measures, rows=_FIRST_ROWS)
            )
        return [found[at : at + len(measures)] for at in range(0, len(found), len(measures))]


def _within(number: ParsedColumn, low: float, high: float) -> ParsedColumn:
    """NULL outside a range, and so for NaN and infinity."""
    return number._replace(sql=f"CASE WHEN {number.sql} BETWEEN {double(low)} AND {double(high)} THEN {number.sql} END")
