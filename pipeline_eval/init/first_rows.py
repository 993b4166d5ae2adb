"""The queries that `init` sends about a source's first rows. None is sent twice."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from pipeline_eval.counting.run import start_over_after_repair
from pipeline_eval.counts.values import canonical_text
from pipeline_eval.engines.base import ColumnRef, Engine, ParsedColumn
from pipeline_eval.query.scan import render

MOST_VALUES = 50
_MOST_PAIRS = 2_500
_SAMPLES = 20
_FIRST_ROWS = 100_000


class Spread(NamedTuple):
    """Where some numbers lie."""

    rows: int
    low: float
    mean: float
    high: float


class FirstRows:
    """The first rows of a relation, within an engine's session."""

    def __init__(self, engine: Engine, relation: str) -> None:
        self._engine, self._relation = engine, relation
        self._answers: dict[str, Sequence[Sequence[Any]]] = {}
        self._numbers: dict[str, ParsedColumn] = {}  # Reading text as numbers takes a query.

    def _sql(self, template: str, **values: Any) -> str:
        suffix = self._engine.dialect.suffix
        return render(template, relation=self._relation, rows=_FIRST_ROWS, suffix=suffix, **values)

    def _fetch(self, template: str, **values: Any) -> Sequence[Sequence[Any]]:
        if (sql := self._sql(template, **values)) not in self._answers:
            self._answers[sql] = start_over_after_repair(partial(self._engine.fetch_all, sql))
        return self._answers[sql]

    def sizes(self, refs: Sequence[ColumnRef]) -> list[int]:
        """The number of rows, and then of the distinct values in each column."""
        return list(map(int, self._engine.fetch_one(self._sql("profile", columns=list(map(self._engine.exact, refs))))))

    def samples(self, refs: Sequence[ColumnRef]) -> list[list[Any]]:
        """For each column, its values in a few rows. Text comes back only if it starts as JSON lists and objects do."""
        if_json = "CASE WHEN SUBSTR({0}, 1, 1) IN ('[', '{{') THEN {0} END"
        columns = [if_json.format(ref.sql) if ref.column.kind == "text" else ref.sql for ref in refs]
        rows = self._fetch("samples", columns=columns, most=_SAMPLES) if refs else []
        return [[row[at] for row in rows] for at in range(len(refs))]

    def values(self, ref: ColumnRef) -> Counter[str]:
        """A column's commonest values."""
        found: Counter[str] = Counter()
        for value, rows in self._fetch("values", column=self._engine.exact(ref), most=MOST_VALUES):
            if label := canonical_text(value):
                found[label] += int(rows)
        return found

    def pairs(self, one: ColumnRef, other: ColumnRef) -> list[tuple[str | None, str | None, int]]:
        """The commonest pairs of two columns' values, each with its rows."""
        exact = self._engine.exact
        found = self._fetch("pairs", one=exact(one), other=exact(other), most=_MOST_PAIRS)
        return [(canonical_text(first), canonical_text(second), int(rows)) for first, second, rows in found]

    def spreads(self, ref: ColumnRef, by: ColumnRef | None) -> list[tuple[str | None, Spread]]:
        """A column's numbers for each value of another, or else for all rows."""
        engine = self._engine
        if ref.sql not in self._numbers:
            self._numbers[ref.sql] = engine.as_number(ref)
        number = self._numbers[ref.sql]
        sql = number.sql if number.kind == "number" else engine.dialect.unless_nan(number.sql)
        found = self._fetch("spread", column=engine.exact(by) if by else "1", number=sql)
        return [(canonical_text(value), Spread(int(rows), *map(float, rest))) for value, rows, *rest in found]
