"""Find out what a source's columns hold in its first rows. Values come back only for the columns in question."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property

from pipeline_eval.counting.run import start_over_after_repair
from pipeline_eval.counts.values import NOT_AVAILABLE, column_key, is_fraction, is_number, label_key
from pipeline_eval.engines.base import ColumnRef, ColumnRequest, Engine, SessionOptions
from pipeline_eval.engines.connect import connect
from pipeline_eval.errors import DataError
from pipeline_eval.init.first_rows import MOST_VALUES, FirstRows
from pipeline_eval.init.names import AMOUNTS, TIME, words_of
from pipeline_eval.query.request import Request, Source
from pipeline_eval.query.table import Column, Table
from pipeline_eval.query.variables import with_values

BITS = frozenset("01")
NUMBERED_LABEL = re.compile(r"\ALABEL_(?=\d+\Z)")  # As Transformers names the classes of a model that has no names.
_DATE = re.compile(r"\d{4}-\d\d|\d\d?[-/.]\d\d?[-/.]")
_MOST_COLUMNS = 500


def comparable(value: str | None) -> str | None:
    """A label in a form that compares across columns, or None for one like NA."""
    label = label_key(NUMBERED_LABEL.sub("", value or "")).casefold()
    return label if label and label not in NOT_AVAILABLE else None


@dataclass(frozen=True, eq=False)
class Profile:
    """What one column holds in the first rows of a source."""

    name: str
    ref: ColumnRef
    distinct: int
    rows: int
    first_rows: FirstRows

    @cached_property
    def words(self) -> set[str]:
        return words_of(self.name)

    @cached_property
    def values(self) -> Counter[str]:
        """The commonest values."""
        return self.first_rows.values(self.ref)

    @cached_property
    def spellings(self) -> dict[str, str]:
        """The commonest values that are not like NA, the rarest first, each under its comparable form."""
        rarest_first = sorted(self.values, key=self.values.__getitem__)
        return {label: value for value in rarest_first if (label := comparable(value))}

    @cached_property
    def labels(self) -> set[str]:
        return set(self.spellings)

    @cached_property
    def numeric(self) -> bool:
        return bool(self.labels) and all(map(is_number, self.labels))

    @cached_property
    def fractional(self) -> bool:
        return self.numeric and any(map(is_fraction, self.labels))

    @property
    def bits(self) -> bool:
        """Whether it holds only 0 and 1, or false and true."""
        return 0 < self.distinct <= MOST_VALUES and bool(self.labels) and self.labels <= BITS

    @cached_property
    def span(self) -> tuple[float, float] | None:
        """Its lowest and highest number, if its engine reads it as numbers."""
        readable = self.ref.column.kind != "text" or self.ref.table.textual
        spreads = self.first_rows.spreads(self.ref, None) if readable and self.numeric else []
        return next(((spread.low, spread.high) for _, spread in spreads), None)

    @property
    def probabilities(self) -> bool:
        return not self.bits and self.span is not None and self.span[0] >= 0 and self.span[1] <= 1

    @property
    def is_time(self) -> bool:
        if self.ref.column.kind == "text" and self.words & TIME:
            return bool(self.labels) and all(map(_DATE.match, self.labels))
        return self.ref.column.kind in ("date", "naive", "instant")

    @property
    def amount(self) -> str | None:
        """`count` or `weight`, if it is named like one."""
        return next((key for key, names in AMOUNTS.items() if column_key(self.name) in names), None)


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
    refs = [ColumnRef(f"p.{dialect.column(column)}", column, relation, table, source) for column in columns]
    first_rows = FirstRows(engine, relation)
    rows, *distinct = first_rows.sizes(refs)
    if not rows:
        raise DataError(f"{table.label} has no rows to propose a gate from.")
    return [Profile(ref.column.name.strip(), ref, n, rows, first_rows) for ref, n in zip(refs, distinct, strict=True)]


def _plain_columns(table: Table) -> list[Column]:
    """The columns with one plain value a row, and a name that no other has. Of very many, those at both ends."""
    names = Counter(column_key(column.name) for column in table.columns)
    named = (column for column in table.columns if (key := column_key(column.name)) and names[key] == 1)
    plain = [column for column in named if column.kind not in ("nested", "other")]
    return plain[: _MOST_COLUMNS // 2] + plain[_MOST_COLUMNS // 2 :][-_MOST_COLUMNS // 2 :]
