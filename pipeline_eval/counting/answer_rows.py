"""Rows of a query's answer, kept as a list for each column. Millions of them take far less room than as tuples."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, compress, count, repeat
from typing import Any

from pipeline_eval.engines.base import Row
from pipeline_eval.query.columns import Measure
from pipeline_eval.query.scan import Field

Column = Field | Measure


class AnswerRows:
    """Some rows of an answer. `rows[column]` is the list of a column's values."""

    def __init__(self, columns: dict[Column, list[Any]]) -> None:
        self._columns = columns

    def __getitem__(self, column: Column) -> list[Any]:
        return self._columns[column]

    def __len__(self) -> int:
        return len(next(iter(self._columns.values())))

    def __add__(self, other: "AnswerRows") -> "AnswerRows":
        if not (self and other):
            return self or other
        return AnswerRows({column: list(chain(self[column], other[column])) for column in self._columns})

    def tuples(self, columns: Sequence[Column]) -> Iterator[Row]:
        """Each row's values of some columns."""
        return zip(*map(self.__getitem__, columns), strict=True) if columns else repeat((), len(self))

    def where(self, keep: Sequence[Any]) -> "AnswerRows":
        """The rows for which `keep` has a true value."""
        if all(keep):
            return self
        return AnswerRows({column: list(compress(values, keep)) for column, values in self._columns.items()})

    def added_up(self, keys: Sequence[Field], sums: Iterable[Measure]) -> "AnswerRows":
        """A row for each combination of the keys' values, with the totals of some measures. It has no other column."""
        groups: dict[Row, int] = defaultdict(count().__next__)  # Each new combination gets the next position.
        positions = list(map(groups.__getitem__, self.tuples(keys)))
        columns: dict[Column, list[Any]] = {key: [group[at] for group in groups] for at, key in enumerate(keys)}
        for measure in set(sums):
            totals = columns[measure] = [0] * len(groups)
            for position, amount in zip(positions, self[measure], strict=True):
                if amount is not None:
                    totals[position] += amount
        return AnswerRows(columns)
