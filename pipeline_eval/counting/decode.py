"""Turn the answer of the counting query into Counts."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from operator import itemgetter
from typing import Any, NamedTuple

from pipeline_eval.arrays import np
from pipeline_eval.counting.validate import refuse_too_many
from pipeline_eval.counts.bins import ScoreBins
from pipeline_eval.counts.clusters import CLUSTER
from pipeline_eval.counts.model import CANDIDATE, MOST_CLASSES, Cell, Counts, ScoreKey, add_examples
from pipeline_eval.counts.slices import Grouping, SliceValues
from pipeline_eval.counts.tally import Tally, add_tally
from pipeline_eval.counts.values import canonical_text
from pipeline_eval.engines.base import Row
from pipeline_eval.query.columns import GROUPING_SET, PREVIEWED, STATE
from pipeline_eval.query.counting import CountingQuery
from pipeline_eval.query.scan import FIRST_FAULT, IMMATURE, NO_WEIGHT, OUTSIDE, SUPERSEDED, USABLE, Field, Scan


class RowsRead(NamedTuple):
    """The rows that a query with a key has read, whatever became of them and however many each stands for."""

    total: int = 0
    joined: int = 0  # Those whose key is in the truth.


class _Group(NamedTuple):
    """The rows of an answer that differ only in their score bins."""

    rows: list[Row]
    cell: Cell
    tally: Tally


class Answer:
    """The rows that the counting query returned, with their values still as the engine gave them."""

    def __init__(self, scan: Scan, query: CountingQuery) -> None:
        self._scan, self._query, self._columns = scan, query, query.columns
        self._groups: dict[Row, list[Row]] = defaultdict(list)  # By their keys.

    def collect(self, batches: Iterable[Sequence[Row]], limit: int) -> bool:
        """Take in the engine's rows. False if there are more than the limit."""
        width, rows = len(self._columns.keys), 0
        seen: dict[Field, set[Any]] = {key: set() for key in self._columns.keys if key.column}
        for batch in batches:
            if (rows := rows + len(batch)) > limit:
                return False
            for row in batch:
                self._groups[row[:width]].append(row)
            for key, values in seen.items():
                values.update(map(itemgetter(self._columns.key_at(key)), batch))
                if len(values) > MOST_CLASSES:
                    refuse_too_many(self._scan, key, len({v for v in values if v is not None and v == v}))
        return True

    def distinct(self, *keys: Field) -> set[Any]:
        """The values of a key or, for several keys, their combinations."""
        if not all(key in self._columns.keys for key in keys):
            return set()
        return set(map(itemgetter(*map(self._columns.key_at, keys)), self._groups))

    def rows_read(self) -> RowsRead:
        sets = len({number for number, _ in self._query.sets})  # Each holds every row.
        positions, state_of = map(self._columns.measure_at, self._columns.rows_read), self._key_getter(STATE, USABLE)
        rows = (row for key, rows in self._groups.items() if state_of(key) != OUTSIDE for row in rows)
        inside = list(rows) if self._columns.rows_read else []
        return RowsRead(*(sum(int(row[at]) for row in inside) // sets for at in positions))

    def joined_without_label(self) -> int:
        """How many of the counted rows joined a row of the truth whose label is empty."""
        if not self._scan.truth:
            return 0
        label_of, state_of = cache(self._scan.actual.decode), self._key_getter(STATE, USABLE)
        actual, joined = self._columns.key_at(self._scan.actual), self._columns.measure_at(self._columns.rows_read[-1])
        blank = [key for key in self._groups if label_of(key[actual]) is None and state_of(key) in (USABLE, NO_WEIGHT)]
        return sum(int(row[joined]) for key in blank for row in self._groups[key]) // len(dict(self._query.sets))

    def counts(self, groupings: Sequence[Grouping], cost_columns: tuple[str, ...]) -> Counts:
        sets, by_state = self._query.sets, self._by_set_and_state()
        counted = {number: by_state[number, USABLE] + by_state[number, NO_WEIGHT] for number, _ in sets}
        counts = self._tables(counted, groupings, cost_columns)
        if self._scan.preview:
            counts = replace(counts, preview=self._preview(by_state, groupings, cost_columns))
        if self._scan.cluster:
            counts.lowest_hashes.update(self._lowest_hashes(counted[self._set_with((CLUSTER,))]))
        for grouping in groupings if self._columns.ids else ():
            if grouping and CLUSTER not in grouping:
                self._add_slice_examples(counts, counted[self._set_with(grouping)], grouping)

        first = sets[0][0]  # Every set holds every row, so any one gives the totals.
        for group in by_state[first, NO_WEIGHT]:
            counts.no_weight[group.cell] += group.tally.rows
        if self._columns.ids:
            ids_of = self._columns.getter(self._columns.ids)
            for rows, cell, _ in counted[first]:
                add_examples(
                    counts.examples, cell, filter(None, (canonical_text(id) for r in rows for id in ids_of(r)))
                )
        immature, superseded = (sum(g.tally.rows for g in by_state[first, state]) for state in (IMMATURE, SUPERSEDED))
        return replace(counts, immature=immature, superseded=superseded)

    def _tables(
        self, by_set: Mapping[int, list[_Group]], groupings: Sequence[Grouping], cost_columns: tuple[str, ...]
    ) -> Counts:
        """The cells and the score bins of some groups."""
        cells = {grouping: self._cells(by_set[self._set_with(grouping)], grouping) for grouping in groupings}
        keys = {ScoreKey(each.slices, each.models): number for number, each in self._query.sets if each.models}
        bins = {key: self._bins(by_set[number], key) for key, number in keys.items()}
        classes = tuple(self._scan.actual_flags or self._scan.models[CANDIDATE].scores)
        return Counts(cells, bins, len(self._scan.models), cost_columns, classes=classes)

    def _preview(
        self, by_state: Mapping[tuple[int, int], list[_Group]], groupings: Sequence[Grouping], costs: tuple[str, ...]
    ) -> Counts:
        at, numbers = self._columns.key_at(PREVIEWED), [number for number, _ in self._query.sets]

        def groups(number: int, state: int) -> list[_Group]:
            return [
                each for each in by_state[number, IMMATURE] + by_state[number, OUTSIDE] if each.rows[0][at] == state
            ]

        counts = self._tables({number: groups(number, USABLE) for number in numbers}, groupings, costs)
        return replace(counts, faulty=sum(max(group.tally.rows, 1) for group in groups(numbers[0], FIRST_FAULT)))

    def _set_with(self, grouping: Grouping) -> int:
        """The number of a grouping set from which a grouping can be added up."""
        return next(number for number, each in self._query.sets if set(grouping) <= set(each.slices))

    def _lowest_hashes(self, groups: list[_Group]) -> dict[str, int]:
        at = self._columns.measure_at(*self._columns.lowest_hash)
        lowest: dict[str, list[int]] = defaultdict(list)
        for (bucket,), group in zip(self._slice_values(groups, (CLUSTER,)), groups, strict=True):
            lowest[str(bucket)] += [int(row[at]) for row in group.rows]
        return {bucket: min(hashes) for bucket, hashes in lowest.items()}

    def _by_set_and_state(self) -> dict[tuple[int, int], list[_Group]]:
        """The groups that stand for at least one row."""
        labels, sums_of = self._columns.labels, self._columns.getter(self._columns.tally)
        set_of, state_of = self._key_getter(GROUPING_SET, self._query.sets[0][0]), self._key_getter(STATE, USABLE)
        actual, *predictions = (cache(label.decode) for label in labels)

        @cache
        def cell_of(values: Row) -> Cell:
            return Cell(actual(values[0]), tuple([read(v) for read, v in zip(predictions, values[1:], strict=True)]))

        found = defaultdict(list)
        width, weighted = len(labels), bool(self._scan.weight)
        for key, rows in self._groups.items():
            sums = sums_of(rows[0]) if len(rows) == 1 else [sum(filter(None, c)) for c in zip(*map(sums_of, rows))]  # noqa: B905
            if (tally := Tally.from_flat(sums)).rows:
                if type(tally.rows) is not int:  # A count column is summed as floats.
                    tally = tally.with_whole_rows(weighted=weighted)
                found[set_of(key), state_of(key)].append(_Group(rows, cell_of(key[:width]), tally))
        return found

    def _key_getter(self, key: Field, default: int) -> Callable[[Row], int]:
        return itemgetter(self._columns.key_at(key)) if key in self._columns.keys else lambda _: default

    def _slice_values(self, groups: list[_Group], grouping: Grouping) -> Iterable[SliceValues]:
        """The values of a grouping's slices, for each group in turn."""
        firsts = [group.rows[0] for group in groups]
        fields = [self._scan.slices[part] for part in grouping]
        columns = [map(cache(field.decode), map(itemgetter(self._columns.key_at(field)), firsts)) for field in fields]
        return zip(*columns, strict=True) if grouping else [()] * len(groups)

    def _cells(self, groups: list[_Group], grouping: Grouping) -> dict[SliceValues, dict[Cell, Tally]]:
        slices: dict[SliceValues, dict[Cell, Tally]] = {}
        for values, (_, cell, tally) in zip(self._slice_values(groups, grouping), groups, strict=True):
            add_tally(slices.setdefault(values, {}), cell, tally)
        return slices

    def _add_slice_examples(self, counts: Counts, groups: list[_Group], grouping: Grouping) -> None:
        ids_of = self._columns.getter(self._columns.ids)
        groups = [group for group in groups if group.cell.actual != group.cell.predicted]
        for values, (rows, cell, _) in zip(self._slice_values(groups, grouping), groups, strict=True):
            ids = (canonical_text(id) for row in rows for id in ids_of(row))
            add_examples(counts.slice_examples.setdefault((grouping, values), {}), cell, filter(None, ids))

    def _bins(self, groups: list[_Group], key: ScoreKey) -> dict[SliceValues, dict[Cell, ScoreBins]]:
        columns = self._columns
        bin_of = columns.getter([*(end for model in key.models for end in columns.score_ends[model]), *columns.tally])
        rows_at = columns.measure_at(columns.tally[0])
        slices: dict[SliceValues, dict[Cell, list[Row]]] = {}
        for values, (rows, cell, _) in zip(self._slice_values(groups, key.grouping), groups, strict=True):
            by_cell = slices.setdefault(values, {})
            if scored := [bin for row in rows if row[rows_at] and None not in (bin := bin_of(row))]:
                by_cell.setdefault(cell, []).extend(scored)
        return {
            values: {cell: ScoreBins(np.array(bins, float), len(key.models)) for cell, bins in by_cell.items()}
            for values, by_cell in slices.items()
        }
