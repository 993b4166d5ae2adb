"""Turn the answer of the counting query into Counts.

An answer may have millions of rows, but few distinct values. So each step takes a whole column, and reads a value once.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import groupby, repeat
from operator import itemgetter
from typing import Any, NamedTuple

from pipeline_eval.arrays import np
from pipeline_eval.counting.answer_rows import AnswerRows, Column
from pipeline_eval.counting.validate import refuse_too_many
from pipeline_eval.counts.bins import ScoreBins
from pipeline_eval.counts.clusters import CLUSTER
from pipeline_eval.counts.model import CANDIDATE, MOST_CLASSES, MOST_SLICES, Cell, Counts, ScoreKey, add_examples
from pipeline_eval.counts.slices import Grouping, SliceValues
from pipeline_eval.counts.tally import Tally, add_tally
from pipeline_eval.counts.values import canonical_text
from pipeline_eval.engines.base import Row
from pipeline_eval.query.columns import GROUPING_SET, PREVIEWED, STATE, Measure
from pipeline_eval.query.counting import CountingQuery
from pipeline_eval.query.plan import GroupingSet
from pipeline_eval.query.scan import FIRST_FAULT, IMMATURE, NO_WEIGHT, OUTSIDE, SUPERSEDED, USABLE, Field, Scan

_make_cell = partial(tuple.__new__, Cell)  # As `Cell._make`, in half the time.


class RowsRead(NamedTuple):
    """The rows that a query with a key has read, whatever became of them and however many each stands for."""

    total: int = 0
    joined: int = 0  # Those whose key is in the truth.


class Answer:
    """The rows that the counting query returned, with their values still as the engine gave them."""

    def __init__(self, scan: Scan, query: CountingQuery) -> None:
        self._scan, self._query, self._columns = scan, query, query.columns
        self._all_columns: list[Column] = [*query.columns.keys, *query.columns.measures]
        self._parts: dict[tuple[int, int], AnswerRows] = defaultdict(self._no_rows)  # By grouping set and state.
        self._decoders = {key: cache(key.decode) for key in self._columns.keys}
        self._size = self._columns.tally[0]  # How many of the source's rows a row stands for.

    def collect(self, batches: Iterable[Sequence[Row]], limit: int) -> bool:
        """Take in the engine's rows. False if there are more than the limit."""
        keys, size = self._columns.keys, 0
        seen: dict[Any, dict[Any, Any]] = {key: {} for key in keys if key.column}
        for batch in batches:
            if (size := size + len(batch)) > limit:
                return False
            for part, rows in self._by_set_and_state(batch):
                for at, column in enumerate(self._all_columns):
                    values = list(map(itemgetter(at), rows))
                    # Equal values are kept as one object.
                    kept = map(seen[column].setdefault, values, values) if column in seen else values
                    self._parts[part][column].extend(kept)
            for key, distinct in seen.items():
                if len(distinct) > (MOST_CLASSES if key in self._columns.labels else MOST_SLICES):
                    refuse_too_many(self._scan, key, sum(v is not None and v == v for v in distinct))
        return True

    def distinct(self, *keys: Field) -> set[Any]:
        """The values of a key or, for several keys, their combinations."""
        if not all(key in self._columns.keys for key in keys):
            return set()
        return set().union(*(rows.tuples(keys) if keys[1:] else rows[keys[0]] for rows in self._parts.values()))

    def rows_read(self) -> RowsRead:
        inside = [rows for (_, state), rows in self._parts.items() if state != OUTSIDE]
        return RowsRead(*(self._total(inside, measure) for measure in self._columns.rows_read))

    def joined_without_label(self) -> int:
        """How many of the counted rows joined a row of the truth whose label is empty."""
        if not self._scan.truth:
            return 0
        counted = (rows for (_, state), rows in self._parts.items() if state in (USABLE, NO_WEIGHT))
        blank = [rows.where([label is None for label in self._decoded(rows, self._scan.actual)]) for rows in counted]
        return self._total(blank, self._columns.rows_read[-1])

    def counts(self, groupings: Sequence[Grouping], cost_columns: tuple[str, ...]) -> Counts:
        counted = {number: self._rows(number, USABLE, NO_WEIGHT) for number, _ in self._query.sets}
        counts = self._tables(counted, groupings, cost_columns)
        if self._scan.preview:
            counts = replace(counts, preview=self._preview(groupings, cost_columns))
        if self._scan.cluster:
            counts.lowest_hashes.update(self._lowest_hashes(counted[self._set_with((CLUSTER,))[0]]))
        for grouping in groupings if self._columns.ids else ():
            if grouping and CLUSTER not in grouping:
                self._add_slice_examples(counts, counted[self._set_with(grouping)[0]], grouping)

        first = self._query.sets[0][0]  # Every set holds every row, so any one gives the totals.
        without_weight = self._rows(first, NO_WEIGHT)
        for cell, size in zip(self._cells(without_weight), without_weight[self._size], strict=True):
            counts.no_weight[cell] += int(size)
        if self._columns.ids:
            for (_, cell), ids in self._by_slice_and_cell(counted[first], (), self._columns.ids).items():
                add_examples(counts.examples, cell, _texts(ids))
        immature, superseded = (int(sum(self._rows(first, state)[self._size])) for state in (IMMATURE, SUPERSEDED))
        return replace(counts, immature=immature, superseded=superseded)

    def _no_rows(self) -> AnswerRows:
        return AnswerRows({column: [] for column in self._all_columns})

    def _by_set_and_state(self, batch: Sequence[Row]) -> Iterator[tuple[tuple[int, int], Sequence[Row]]]:
        for number, of_set in self._split(batch, GROUPING_SET, default=self._query.sets[0][0]):
            for state, rows in self._split(of_set, STATE, default=USABLE):
                yield (number, state), rows

    def _split(self, rows: Sequence[Row], key: Field, *, default: int) -> list[tuple[int, Sequence[Row]]]:
        """The rows with each value of a key. If the query lacks that key, all have the default."""
        if key not in self._columns.keys:
            return [(default, rows)]
        value_of = itemgetter(self._columns.key_at(key))
        return [(value, list(some)) for value, some in groupby(sorted(rows, key=value_of), value_of)]

    def _total(self, parts: Iterable[AnswerRows], measure: Measure) -> int:
        """A number of rows, over parts of all the grouping sets. Each set holds every row."""
        return sum(sum(map(int, rows[measure])) for rows in parts) // len(dict(self._query.sets))

    def _rows(self, number: int, *states: int) -> AnswerRows:
        """Those of one grouping set that are in some states, and stand for at least one row of the source."""
        rows = sum((self._parts[number, state] for state in states), self._no_rows())
        return rows.where(rows[self._size])

    def _set_with(self, grouping: Grouping) -> tuple[int, GroupingSet]:
        """A grouping set from which a grouping can be added up, with its number."""
        return next((number, each) for number, each in self._query.sets if set(grouping) <= set(each.slices))

    def _tables(
        self, by_set: Mapping[int, AnswerRows], groupings: Sequence[Grouping], cost_columns: tuple[str, ...]
    ) -> Counts:
        """The cells and the score bins of some rows."""
        cells = {grouping: self._tallies_by_slice(by_set, grouping) for grouping in groupings}
        keys = {ScoreKey(each.slices, each.models): number for number, each in self._query.sets if each.models}
        bins = {key: self._bins(by_set[number], key) for key, number in keys.items()}
        classes = tuple(self._scan.actual_flags or self._scan.models[CANDIDATE].scores)
        return Counts(cells, bins, len(self._scan.models), cost_columns, classes=classes)

    def _preview(self, groupings: Sequence[Grouping], costs: tuple[str, ...]) -> Counts:
        def previewed(number: int, state: int) -> AnswerRows:
            rows = self._rows(number, IMMATURE, OUTSIDE)
            return rows.where([each == state for each in rows[PREVIEWED]])

        numbers = [number for number, _ in self._query.sets]
        counts = self._tables({number: previewed(number, USABLE) for number in numbers}, groupings, costs)
        faulty = previewed(numbers[0], FIRST_FAULT)[self._size]
        return replace(counts, faulty=sum(max(int(size), 1) for size in faulty))

    def _lowest_hashes(self, rows: AnswerRows) -> dict[str, int]:
        lowest: dict[str, list[int]] = defaultdict(list)
        hashes = map(int, rows[self._columns.lowest_hash[0]])
        for (bucket,), hashed in zip(self._slice_values(rows, (CLUSTER,)), hashes, strict=True):
            lowest[str(bucket)].append(hashed)
        return {bucket: min(hashes) for bucket, hashes in lowest.items()}

    def _decoded(self, rows: AnswerRows, key: Field) -> Iterator[Any]:
        return map(self._decoders[key], rows[key])

    def _slice_values(self, rows: AnswerRows, grouping: Grouping) -> Iterator[SliceValues]:
        """The values of a grouping's slices, for each row in turn."""
        columns = [self._decoded(rows, self._scan.slices[part]) for part in grouping]
        return zip(*columns, strict=True) if grouping else repeat((), len(rows))

    def _cells(self, rows: AnswerRows, *, recurring: bool = True) -> Iterator[Cell]:
        """The cell of each row in turn. Where cells are `recurring`, equal ones are one object."""
        actual, *models = self._columns.labels

        @cache
        def predictions(*values: Any) -> tuple[Any, ...]:
            return tuple(self._decoders[model](value) for model, value in zip(models, values, strict=True))

        labels = zip(self._decoded(rows, actual), map(predictions, *(rows[model] for model in models)), strict=True)
        return map(cache(_make_cell) if recurring else _make_cell, labels)

    def _tallies(self, rows: AnswerRows) -> Iterator[Tally]:
        """The tally of each row in turn. Those of plain counts recur, so equal ones are one object."""
        measures, weighted = self._columns.tally, bool(self._scan.weight)

        def tally_of(sums: Row) -> Tally:
            tally = Tally.from_flat(sums)  # A count column is summed as floats.
            return tally if type(tally.rows) is int else tally.with_whole_rows(weighted=weighted)

        if set(measures) == {self._size}:
            return map(cache(lambda size: tally_of((size, size, size))), rows[self._size])
        return map(tally_of, rows.tuples(measures))

    def _tallies_by_slice(
        self, by_set: Mapping[int, AnswerRows], grouping: Grouping
    ) -> dict[SliceValues, dict[Cell, Tally]]:
        number, grouping_set = self._set_with(grouping)
        rows = by_set[number]
        if grouping_set.models or len(grouping_set.slices) > len(grouping):
            keys = [*self._columns.labels, *(self._scan.slices[part] for part in grouping)]
            rows = rows.added_up(keys, self._columns.tally)

        def entries() -> Iterator[tuple[SliceValues, Cell, Tally]]:
            cells = self._cells(rows, recurring=bool(grouping))
            return zip(self._slice_values(rows, grouping), cells, self._tallies(rows), strict=True)

        slices: dict[SliceValues, dict[Cell, Tally]] = defaultdict(dict)
        for values, cell, tally in entries():
            slices[values][cell] = tally
        if sum(map(len, slices.values())) < len(rows):  # Some rows share a cell, as the labels 1 and 1.0 do.
            slices.clear()
            for values, cell, tally in entries():
                add_tally(slices[values], cell, tally)
        return dict(slices)

    def _by_slice_and_cell(
        self, rows: AnswerRows, grouping: Grouping, measures: Sequence[Measure]
    ) -> dict[tuple[SliceValues, Cell], list[Row]]:
        """Some measures of the rows in each cell of each slice."""
        groups = defaultdict(list)
        places = zip(self._slice_values(rows, grouping), self._cells(rows), strict=True)
        for place, values in zip(places, rows.tuples(measures), strict=True):
            groups[place].append(values)
        return groups

    def _add_slice_examples(self, counts: Counts, rows: AnswerRows, grouping: Grouping) -> None:
        for (values, cell), ids in self._by_slice_and_cell(rows, grouping, self._columns.ids).items():
            if cell.actual != cell.predicted:
                add_examples(counts.slice_examples.setdefault((grouping, values), {}), cell, _texts(ids))

    def _bins(self, rows: AnswerRows, key: ScoreKey) -> dict[SliceValues, dict[Cell, ScoreBins]]:
        columns = self._columns
        measures = [*(end for model in key.models for end in columns.score_ends[model]), *columns.tally]
        slices: dict[SliceValues, dict[Cell, ScoreBins]] = {}
        for (values, cell), bins in self._by_slice_and_cell(rows, key.grouping, measures).items():
            by_cell = slices.setdefault(values, {})
            if scored := [bin for bin in bins if None not in bin]:
                by_cell[cell] = ScoreBins(np.array(scored, float), len(key.models))
        return slices


def _texts(ids: Iterable[Row]) -> Iterator[str]:
    return filter(None, (canonical_text(id) for ends in ids for id in ends))
