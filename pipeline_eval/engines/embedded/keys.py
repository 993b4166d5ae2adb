"""Keys in DuckDB, which also holds those of text files."""

from pipeline_eval.counts.values import NOT_AVAILABLE
from pipeline_eval.engines.base import ColumnRef, Engine
from pipeline_eval.query.scan import KeyColumn, KeyTotals, render

_MOST_BITS = 400_000_000  # 50 MB for each thread.
_FIRST_ROWS = 20_000


class DuckDBKeys(Engine):
    joins_text_to_numbers = True

    def key_text(self, place: ColumnRef) -> str:
        """A file does not say which text is a number, so 7, 7.0 and " 7" are one key."""
        text = f"TRIM({place.sql}::TEXT)"
        ends = " OR ".join(f"SUFFIX({text}, '{mark}0')" for mark in (",." if place.table.decimal_comma else "."))
        return f"CASE WHEN ({ends}) AND REGEXP_FULL_MATCH({text}, '-?[0-9]+[.,]0') THEN {text}[:-3] ELSE {text} END"

    def holds_numbers(self, place: ColumnRef) -> bool:
        words = ", ".join(map(self.dialect.literal, sorted({"", *NOT_AVAILABLE})))
        first = f"SELECT TRIM({place.sql}) AS pe_key FROM {place.relation} LIMIT {_FIRST_ROWS}"
        mostly = "AVG((TRY_CAST(pe_key AS DOUBLE) IS NOT NULL)::INTEGER) > 0.5"
        return bool(self.one(f"SELECT {mostly} FROM ({first}) WHERE LOWER(pe_key) NOT IN ({words})")[0])

    def quick_key_totals(self, key: list[KeyColumn], rows: str) -> KeyTotals | None:
        """For whole numbers in a narrow range, such as serial ids, a bit for each shows that none repeats."""
        if len(key) > 1 or key[0].bare_text or key[0].rounded:
            return None
        low, high = self.one(f"SELECT MIN({key[0].value}), MAX({key[0].value}) {rows}")
        if not (type(low) is int and high - low < _MOST_BITS):
            return None
        total, unique = self.one(render("key_bits", key=key[0].value, low=low, high=high, rows=rows))
        return KeyTotals(total) if unique else None
