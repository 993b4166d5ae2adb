"""What a source's columns hold in its first rows. Only counts come back, and values only of columns in question."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property, partial

from pipeline_eval.config.raw_settings import RawSettings
from pipeline_eval.counts.values import NOT_AVAILABLE, canonical_text, column_key, is_fraction, is_number, label_key
from pipeline_eval.engines.base import ColumnRef, ColumnRequest
from pipeline_eval.engines.connect import connect
from pipeline_eval.errors import DataError
from pipeline_eval.query.request import Model, Request
from pipeline_eval.query.scan import render
from pipeline_eval.query.table import ColumnKind
from pipeline_eval.query.variables import with_values

MOST_VALUES = 50
_FIRST_ROWS = 100_000
_MOST_COLUMNS = 500


@dataclass(frozen=True, eq=False)
class Profile:
    name: str
    kind: ColumnKind
    distinct: int
    rows: int
    fetch: Callable[[], Counter[str]]

    @cached_property
    def words(self) -> set[str]:
        """The words of its name, whether that is y_pred, yPred or Y-Pred."""
        return set(re.findall(r"[^\W\d_]+|\d+", re.sub("(?<=[a-z])(?=[A-Z])", " ", self.name).lower()))

    @cached_property
    def values(self) -> Counter[str]:
        """The commonest values."""
        return self.fetch()

    @cached_property
    def labels(self) -> set[str]:
        """Those that are not like NA, in a form that compares across columns."""
        return {label_key(value).casefold() for value in self.values} - NOT_AVAILABLE

    @property
    def numeric(self) -> bool:
        return bool(self.labels) and all(map(is_number, self.labels))

    @property
    def fractional(self) -> bool:
        return self.numeric and any(map(is_fraction, self.labels))


@contextmanager
def profiles(raw: RawSettings) -> Iterator[list[Profile]]:
    """A profile of each plain column that has a name of its own."""
    source, values = raw.get("source"), raw.get("vars", {})
    request = Request(source, "", (Model(""),), where=raw.get("where"), vars=values, timeout=raw.timeout)
    with closing(connect(request)) as engine:
        where = request.where and with_values(request.where, values, engine.dialect)
        named = [name for key in ("actual", "predicted", "score") if (name := raw.get(key))]
        table = engine.open(source, ColumnRequest(named, (), where, everything=True))
        relation = f"(SELECT * FROM {table.sql}" + (f" WHERE (\n{where}\n)" if where else "") + ") AS p"
        names = Counter(column_key(column.name) for column in table.columns)
        plain = [
            c for c in table.columns if names[column_key(c.name)] == 1 and column_key(c.name) and c.kind != "nested"
        ]
        plain = [column for column in plain if column.kind != "other"][:_MOST_COLUMNS]
        columns = list(dict.fromkeys([*plain, *map(table.require, named)]))
        if len(columns) < 2:
            raise DataError(f"{table.label} needs two columns with plain values: actual labels and predictions.")
        exact = [
            engine.exact(ColumnRef(f"p.{engine.dialect.identifier(c.stored_as or c.name)}", c, relation, table, source))
            for c in columns
        ]
        query = partial(render, relation=relation, rows=_FIRST_ROWS, suffix=engine.dialect.suffix)

        def commonest(sql: str) -> Counter[str]:
            found: Counter[str] = Counter()
            for batch in engine.fetch(query("values", column=sql, most=MOST_VALUES)):
                for value, n in batch:
                    if label := canonical_text(value):
                        found[label] += int(n)
            return found

        rows, *distinct = map(int, engine.one(query("profile", columns=exact)))
        if not rows:
            raise DataError(f"{table.label} has no rows to propose a gate from.")
        yield [
            Profile(column.name.strip(), column.kind, n, rows, partial(commonest, sql))
            for column, sql, n in zip(columns, exact, distinct, strict=True)
        ]
