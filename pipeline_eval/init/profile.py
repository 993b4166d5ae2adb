"""Find out what a source's columns hold in its first rows. Values come back only for the columns in question."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from pipeline_eval.counting.run import start_over_after_repair
from pipeline_eval.counting.subquery import SOURCE, Subquery
from pipeline_eval.counts.values import NOT_AVAILABLE, column_key, is_fraction, is_number, label_key
from pipeline_eval.engines.base import ColumnRef, ColumnRequest, Engine, SessionOptions
from pipeline_eval.engines.connect import connect
from pipeline_eval.errors import DataError
from pipeline_eval.init.first_rows import MOST_VALUES, FirstRows
from pipeline_eval.init.names import AMOUNTS, TIME, words_of
from pipeline_eval.init.nested import Part, parts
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
        readable = self.ref.column.kind != "text" or self.ref.table.textual or self.ref.column.in_json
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


class Profiles(NamedTuple):
    """What a source holds."""

    columns: list[Profile]  # The columns and paths with one plain value a row.
    collections: list[Part]  # Those with lists or maps.


@contextmanager
def profiles(request: Request, named: list[str]) -> Iterator[Profiles]:
    """The columns that have a name of their own, what lies within them, and the `named` ones."""
    source = request.source
    options = SessionOptions([source], request.where, request.sql_values, timeout=request.timeout)
    with closing(connect(source)) as engine, engine.session(options._replace(sender=request.sender)):
        yield start_over_after_repair(lambda: _profiles(engine, source, named))


def _profiles(engine: Engine, source: Source, named: list[str]) -> Profiles:
    options = engine.options
    where = options.where and with_values(options.where, options.vars, engine.dialect)
    side = Subquery(engine, SOURCE, source, ColumnRequest(named, where=where, everything=True), [], only_rows=False)
    first_rows, whole = FirstRows(engine, side.relation), list(map(side.ref, _named_columns(side.table)))
    deep = [ref for ref in whole if engine.dialect.nested and ref.column.kind in ("nested", "text")]
    within = {ref.sql: parts(ref.column.name, found) for ref, found in zip(deep, first_rows.samples(deep), strict=True)}
    inner = [part for found in within.values() for part in found]
    paths = [part.name for part in inner if part.holds == "plain"][:_MOST_COLUMNS]
    found = [*(ref for ref in whole if not within.get(ref.sql)), *map(side.require, [*paths, *named])]
    refs = list({ref.sql: ref for ref in found if ref.column.kind != "nested"}.values())
    collections = [part for part in inner if part.holds != "plain"]
    if len(refs) + len(collections) < 2:
        raise DataError(f"{side.table.label} needs two columns: actual labels and predictions.")
    rows, *distinct = first_rows.sizes(refs) if refs else [1]
    if not rows:
        raise DataError(f"{side.table.label} has no rows to propose a gate from.")
    sizes = zip(refs, distinct, strict=True)
    return Profiles([Profile(ref.column.name.strip(), ref, n, rows, first_rows) for ref, n in sizes], collections)


def _named_columns(table: Table) -> list[Column]:
    """The columns with a name that no other has. Of very many, those at both ends."""
    names = Counter(column_key(column.name) for column in table.columns)
    named = [c for c in table.columns if (key := column_key(c.name)) and names[key] == 1 and c.kind != "other"]
    return named[: _MOST_COLUMNS // 2] + named[_MOST_COLUMNS // 2 :][-_MOST_COLUMNS // 2 :]
