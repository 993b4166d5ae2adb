"""Find out what a source's columns hold in its first rows. Values come back only for the columns in question."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property, partial

from pipeline_eval.counting.run import start_over_after_repair
from pipeline_eval.counts.values import NOT_AVAILABLE, canonical_text, column_key, is_fraction, is_number, label_key
from pipeline_eval.engines.base import ColumnRef, ColumnRequest, Engine, SessionOptions
from pipeline_eval.engines.connect import connect
from pipeline_eval.errors import DataError
from pipeline_eval.query.request import Request, Source
from pipeline_eval.query.scan import render
from pipeline_eval.query.table import Column, ColumnKind, Table
from pipeline_eval.query.variables import with_values

MOST_VALUES = 50
_FIRST_ROWS = 100_000
_MOST_COLUMNS = 500


@dataclass(frozen=True, eq=False)
class Profile:
    """What one column holds in the first rows of a source."""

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
        """The values that are not like NA, in a form that compares across columns."""
        return {label_key(value).casefold() for value in self.values} - NOT_AVAILABLE

    @property
    def numeric(self) -> bool:
        return bool(self.labels) and all(map(is_number, self.labels))

    @property
    def fractional(self) -> bool:
        return self.numeric and any(map(is_fraction, self.labels))


@contextmanager
def profiles(request: Request, named: list[str]) -> Iterator[list[Profile]]:
    """A profile of each plain column that has a name of its own, and of the `named` ones."""
    source = request.source
    options = SessionOptions([source], request.where, request.vars, timeout=request.timeout)
    with closing(connect(source)) as engine, engine.session(options):
        yield start_over_after_repair(lambda: _profiles(engine, source, named))


def _profiles(engine: Engine, source: Source, named: list[str]) -> list[Profile]:
    dialect, options = engine.dialect, engine.options
    where = options.where and with_values(options.where, options.vars, dialect)
    table = engine.open(source, ColumnRequest(named, where=where, everything=True))
    relation = f"(SELECT * FROM {table.sql}" + (f" WHERE (\n{where}\n)" if where else "") + ") AS p"
    columns = list(dict.fromkeys([*_plain_columns(table), *map(table.require, named)]))
    if len(columns) < 2:
        raise DataError(f"{table.label} needs two columns with plain values: actual labels and predictions.")
    exact = [engine.exact(ColumnRef(f"p.{dialect.column(c)}", c, relation, table, source)) for c in columns]
    query = partial(render, relation=relation, rows=_FIRST_ROWS, suffix=dialect.suffix)

    def commonest(sql: str) -> Counter[str]:
        found: Counter[str] = Counter()
        fetch = partial(engine.fetch_all, query("values", column=sql, most=MOST_VALUES))
        for value, n in start_over_after_repair(fetch):
            if label := canonical_text(value):
                found[label] += int(n)
        return found

    rows, *distinct = map(int, engine.fetch_one(query("profile", columns=exact)))
    if not rows:
        raise DataError(f"{table.label} has no rows to propose a gate from.")
    return [
        Profile(column.name.strip(), column.kind, n, rows, partial(commonest, sql))
        for column, sql, n in zip(columns, exact, distinct, strict=True)
    ]


def _plain_columns(table: Table) -> list[Column]:
    """The columns that hold one plain value a row, and have a name that no other has."""
    names = Counter(column_key(column.name) for column in table.columns)
    named = (column for column in table.columns if (key := column_key(column.name)) and names[key] == 1)
    return [column for column in named if column.kind not in ("nested", "other")][:_MOST_COLUMNS]
