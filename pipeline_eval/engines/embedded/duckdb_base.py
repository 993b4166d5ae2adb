"""Read numbers, times and keys in any DuckDB, whether it is embedded or the caller's."""

from abc import abstractmethod
from typing import Any

from pipeline_eval.engines.base import MISSING_WORDS, ColumnRef, Engine, ParsedColumn
from pipeline_eval.engines.embedded.text_columns.numbers import parse_numbers
from pipeline_eval.engines.embedded.text_columns.survey import FIRST_ROWS
from pipeline_eval.engines.embedded.text_columns.times import parse_times
from pipeline_eval.engines.embedded.text_columns.zones import Conversion
from pipeline_eval.query.scan import KeyColumn, KeyTotals, render
from pipeline_eval.query.shapes import OPAQUE, Shape, list_of, map_of, plain
from pipeline_eval.query.table import kind_of

_MOST_BITS = 400_000_000  # 50 MB for each thread.


class DuckDBEngine(Engine):
    """An engine that runs DuckDB's SQL, and so can read numbers, times and keys from text."""

    reads_text = joins_text_to_numbers = True

    def shape(self, ref: ColumnRef) -> Shape:
        return _shape(self.type_of(ref))

    @abstractmethod
    def type_of(self, ref: ColumnRef) -> Any:
        """A column's type, as DuckDB's own object."""

    def as_number(self, ref: ColumnRef) -> ParsedColumn:
        return parse_numbers(self, ref) if ref.column.kind == "text" else super().as_number(ref)

    def as_time(self, ref: ColumnRef) -> ParsedColumn:
        return parse_times(self, ref, self.in_zone) if ref.column.kind == "text" else super().as_time(ref)

    def in_zone(self, conversion: Conversion, time: str) -> str:
        """The SQL of a time that is converted by the session's zone, and computed only once."""
        return f"LIST_TRANSFORM([{time}], lambda pe_time: {conversion('pe_time', self.options.zone)})[1]"

    def key_text(self, ref: ColumnRef) -> str:
        """A file does not say which text is a number, so 7, 7.0 and " 7" are one key."""
        raw, text = f"{ref.sql}::TEXT", f"TRIM({ref.sql}::TEXT)"
        ends = " OR ".join(f"SUFFIX({{0}}, '{mark}0')" for mark in (",." if ref.table.decimal_comma else "."))
        is_plain = f"{self.dialect.is_trimmed.format(raw)} AND NOT ({ends.format(raw)})"
        is_whole = f"({ends.format(text)}) AND REGEXP_FULL_MATCH({text}, '-?[0-9]+[.,]0')"
        return f"CASE WHEN {is_plain} THEN {raw} WHEN {is_whole} THEN {text}[:-3] ELSE {text} END"

    def holds_numbers(self, ref: ColumnRef) -> bool:
        first = f"SELECT TRIM({ref.sql}) AS pe_key FROM {ref.relation} LIMIT {FIRST_ROWS}"
        mostly = "AVG((TRY_CAST(pe_key AS DOUBLE) IS NOT NULL)::INTEGER) > 0.5"
        return bool(self.fetch_one(f"SELECT {mostly} FROM ({first}) WHERE LOWER(pe_key) NOT IN ({MISSING_WORDS})")[0])

    def quick_key_totals(self, key: list[KeyColumn], rows: str) -> KeyTotals | None:
        """A hash of each key shows that none repeats, or a bit for each, if they are integers in a narrow range."""
        if len(key) > 1 or key[0].bare_text:
            total, unique = self.fetch_one(render("key_hashes", key=key, rows=rows))
            return KeyTotals(total) if unique else None
        if key[0].rounded:
            return None
        low, high = self.fetch_one(f"SELECT MIN({key[0].value}), MAX({key[0].value}) {rows}")
        if not (type(low) is int and high - low < _MOST_BITS):
            return None
        total, unique = self.fetch_one(render("key_bits", key=key[0].value, low=low, high=high, rows=rows))
        return KeyTotals(total) if unique else None


def _shape(kind: Any) -> Shape:
    match kind.id:
        case "list" | "array":
            return list_of(_shape(kind.children[0][1]))
        case "map":
            return map_of(*(_shape(part) for _, part in kind.children))
        case "struct":
            return Shape("record", {name: _shape(part) for name, part in kind.children})
    return OPAQUE if str(kind) in ("JSON", "VARIANT") else plain(kind_of(str(kind)))
