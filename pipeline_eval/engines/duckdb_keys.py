"""Join keys in DuckDB, which also holds the keys of text files."""

from collections.abc import Sequence

from pipeline_eval.engines.base import Engine, Place
from pipeline_eval.query.scan import render

_MOST_BITS = 400_000_000  # 50 MB for each thread.


class DuckDBKeys(Engine):
    def join_keys(self, ours: Place, theirs: Place) -> tuple[str, str]:
        if "text" in (ours.column.kind, theirs.column.kind):
            return _as_text(ours), _as_text(theirs)
        return super().join_keys(ours, theirs)

    def proves_unique(self, keys: Sequence[str], rows: str) -> bool:
        """For whole numbers in a narrow range, such as serial ids, a bit for each tells."""
        if len(keys) > 1:
            return False
        low, high = self.one(f"SELECT MIN({keys[0]}), MAX({keys[0]}) {rows}")
        if not (type(low) is int and high - low < _MOST_BITS):
            return False
        return bool(self.one(render("unique_bits", key=keys[0], low=low, high=high, rows=rows))[0])


def _as_text(place: Place) -> str:
    """A join key as text, in which 7 and 7.0 are the same and an empty one is missing."""
    text = f"TRIM({place.sql}::TEXT)"
    ends = " OR ".join(f"SUFFIX({text}, '{mark}0')" for mark in (",." if place.table.decimal_comma else "."))
    whole = f"CASE WHEN ({ends}) AND REGEXP_FULL_MATCH({text}, '-?[0-9]+[.,]0') THEN {text}[:-3] ELSE {text} END"
    return f"NULLIF({whole}, '')"
