"""Turn the rows that the counting query returns into Counts."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from operator import itemgetter
from typing import Any, NamedTuple

from pipeline_eval.counts.model import (
    BAND_TALLY,
    COSTS,
    MOST_CLASSES,
    MOST_SLICES,
    ROWS,
    WEIGHT,
    Band,
    Cell,
    Counts,
    Grouping,
    Lens,
    Tally,
    add_examples,
    add_tally,
)
from pipeline_eval.counts.values import canonical_text
from pipeline_eval.engines.base import Row
from pipeline_eval.errors import DataError
from pipeline_eval.query.counting import SCORES_OF, CountingQuery
from pipeline_eval.query.plan import Plan
from pipeline_eval.query.scan import IMMATURE, NO_WEIGHT, SUPERSEDED, USABLE, Field, Scan

Groups = dict[Row, list[Row]]


def refuse_too_many(role: str, field: Field, distinct: int) -> None:
    """Stop at a label or slice column that is more likely an id or a score."""
    sliced = role.startswith("slice_")
    if distinct > (most := MOST_SLICES if sliced else MOST_CLASSES):
        cure = "Slice by a coarser column" if sliced else "Name a column of labels, or give scores as `score`"
        raise DataError(
            f"The column {field.column!r} has more than {most:,} distinct values, the most"
            f" {'slices' if sliced else 'classes'} that a gate takes. It may hold ids or scores. {cure}."
        )


def collect(batches: Iterable[Sequence[Row]], scan: Scan, query: CountingQuery, limit: int) -> Groups | None:
    """The measures of each combination of raw keys, or None if there are more rows than the limit."""
    groups: Groups = defaultdict(list)
    width, rows = len(query.keys), 0
    seen: dict[int, set[Any]] = {at: set() for at, role in enumerate(query.keys) if role in scan.fields}
    for batch in batches:
        if (rows := rows + len(batch)) > limit:
            return None
        for row in batch:
            groups[row[:width]].append(row[width:])
        for at, values in seen.items():
            values.update(map(itemgetter(at), batch))
            if len(values) > MOST_CLASSES:
                distinct = len({value for value in values if value is not None and value == value})
                refuse_too_many(query.keys[at], scan.fields[query.keys[at]], distinct)
    return groups


class _Names(dict[Any, Any]):
    """Each raw value's name, worked out once."""

    def __init__(self, name: Callable[[Any], Any]) -> None:
        self._name = name

    def __missing__(self, value: Any) -> Any:
        name = self[value] = self._name(value)
        return name


def _side_of_cutoff(value: Any) -> bool | None:
    return None if value is None else bool(value)


class _Reader:
    """Reads the keys and the measures of one query's rows."""

    def __init__(self, scan: Scan, plan: Plan, query: CountingQuery) -> None:
        self._plan, self._measures = plan, query.measures
        self._keys = [
            (at, _Names(scan.fields[role].name or canonical_text if role in scan.fields else _side_of_cutoff))
            for at, role in enumerate(query.keys)
            if role not in ("state", "layer")
        ]
        self._labels = 3 if "champion" in query.keys else 2
        self._weighted = "weight" in query.measures
        weights = ["weight", "square"] if self._weighted else ["rows", "rows"]
        self._sums = ["rows", *weights, *(name for name in query.measures if name.startswith("cost_"))]
        self._tally = self._getter(self._sums)

    def _getter(self, measures: Iterable[str]) -> Callable[[Row], Row]:
        return itemgetter(*map(self._measures.index, measures))

    def names(self, key: Row) -> tuple[Cell, list[str | None]]:
        """The cell, and the value of every slice."""
        values = [names[key[at]] for at, names in self._keys]
        return (values[0], values[1], values[2] if self._labels == 3 else None), values[self._labels :]

    def positions(self, grouping: Grouping) -> list[int]:
        return list(map(self._plan.slices.index, grouping))

    def rows(self, rows: list[Row]) -> int:
        return sum(int(self._tally(row)[ROWS] or 0) for row in rows)

    def tally(self, rows: list[Row]) -> Tally:
        tally = self._tally(rows[0]) if len(rows) == 1 else tuple(map(sum, zip(*map(self._tally, rows), strict=True)))
        if type(tally[ROWS]) is int:
            return tally
        whole = WEIGHT if self._weighted else COSTS  # A count column is summed as floats.
        return (*map(int, tally[:whole]), *tally[whole:])

    def band(self, lens: Lens) -> Callable[[Row], Band]:
        ends = [f"{score}_{end}" for score in (SCORES_OF[lens] * 2)[:2] for end in ("low", "high")]
        return self._getter([*ends, *self._sums])


def gather(groups: Groups, scan: Scan, plan: Plan, query: CountingQuery, cost_columns: tuple[str, ...]) -> Counts:
    read, counts = _Reader(scan, plan, query), Counts({}, cost_columns=cost_columns)
    # What each layer's rows go into. A grouping is added up from the first layer that has all its slices.
    tallied, banded = defaultdict(list), defaultdict(list)
    for grouping in plan.groupings:
        number = next(number for number, layer in query.layers if set(grouping) <= set(layer.slices))
        tallied[number].append((counts.cells.setdefault(grouping, {}), read.positions(grouping)))
    for number, (slices, lens, *_) in query.layers:
        if lens:
            banded[number].append(
                (counts.bands.setdefault((slices, lens), {}), read.positions(slices), read.band(lens))
            )

    first, layered = query.layers[0][0], "layer" in query.keys
    state_at = query.keys.index("state") if "state" in query.keys else None
    left_out: Counter[int] = Counter()
    for key, rows in groups.items():
        number = key[-1] if layered else first  # Every layer holds every row, so any one gives the totals.
        state = USABLE if state_at is None else key[state_at]
        if state in (IMMATURE, SUPERSEDED):
            left_out[state] += read.rows(rows) if number == first else 0
            continue
        if not (tally := read.tally(rows))[ROWS]:
            continue
        cell, values = read.names(key)
        if state == NO_WEIGHT and number == first:
            counts.no_weight[cell] += tally[ROWS]
        for cells, positions in tallied[number]:
            add_tally(cells.setdefault(tuple([values[at] for at in positions]), {}), cell, tally)
        for bands, positions, band_of in banded[number]:
            by_cell = bands.setdefault(tuple([values[at] for at in positions]), {})
            if scored := [b for b in map(band_of, rows) if b[0] is not None and b[2] is not None and b[BAND_TALLY]]:
                by_cell.setdefault(cell, []).extend(scored)
        if "id" in scan.fields and number == first:
            add_examples(counts.examples, cell, filter(None, (canonical_text(id) for row in rows for id in row[-2:])))
    return replace(counts, immature=left_out[IMMATURE], superseded=left_out[SUPERSEDED])


class RowsRead(NamedTuple):
    """The rows that a query with a key has read, whatever became of them and however many each stands for."""

    total: int = 0
    joined: int = 0  # Those whose key is in the truth.


def rows_read(groups: Groups, query: CountingQuery) -> RowsRead:
    layers = len({number for number, _ in query.layers})  # Each holds every row.
    places = [query.measures.index(name) for name in ("read", "joined") if name in query.measures]
    return RowsRead(*(sum(int(row[at]) for rows in groups.values() for row in rows) // layers for at in places))
