"""Count each column on its own, to choose its levels and to leave out one that gives away the answer."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np

from pipeline_eval.arrays import Array
from pipeline_eval.counts.model import MOST_SLICES
from pipeline_eval.counts.values import as_printed, canonical_text
from pipeline_eval.errors import SourceError
from pipeline_eval.explain.aims import OUTCOMES, Aim
from pipeline_eval.explain.columns import FEW_VALUES, IDS, Reading
from pipeline_eval.explain.dimensions import Categories, Dimension, Ranges
from pipeline_eval.explain.labels import GIVES_AWAY
from pipeline_eval.explain.leaks import Bins, gives_away
from pipeline_eval.explain.rows import MOST_AT_ONCE, JudgedRows
from pipeline_eval.explain.scales import DAY, Scale
from pipeline_eval.explain.search import CHANGED, Table
from pipeline_eval.explain.significance import Sums
from pipeline_eval.query.dialects import double
from pipeline_eval.query.scan import render

_MOST_VALUES = 20_000  # Of one column.
_LEAST_FINENESS, _BINS_IN_SPAN = 16, 200  # Bins per unit of the logarithm, and in a span too narrow for that.
# Each edge is the roundest number between two quantiles. The outer two set the tails apart.
_QUANTILES = [(0.01, 0.03), *((tenth / 10 - 0.05, tenth / 10 + 0.05) for tenth in range(1, 10)), (0.97, 0.99)]


class Survey:
    """How the rows of each outcome spread over each column. It serves every aim that has the same outcomes."""

    def __init__(self, rows: JudgedRows, aim: Aim, readings: Sequence[Reading]) -> None:
        self._rows, self._aim = rows, aim
        self._bins: dict[str, Bins] = {}
        texts, numbers = [each for each in readings if not each.scale], [each for each in readings if each.scale]
        for alike, count in ((texts, self._texts), (numbers, self._numbers)):
            for at in range(0, len(alike), MOST_AT_ONCE):
                self._bins |= count(alike[at : at + MOST_AT_ONCE])
        whys = {each.name: self._why_not(each) for each in readings}
        self.left_out = {name: why for name, why in whys.items() if why}
        self.readings = {each.name: each for each in readings if each.name not in self.left_out}

    def dimensions(self, aim: Aim) -> dict[Dimension, Table | None]:
        """The columns that have more than one level in an aim's denominator, each with its table if that is known."""
        counted = np.array([[aim.is_error(outcome) is error for error in (False, True)] for outcome in OUTCOMES])
        found: dict[Dimension, Table | None] = {}
        for name, reading in self.readings.items():
            bins = self._bins[name]
            sizes = bins.rows @ counted
            if sizes.any(1).sum() < 2:
                continue
            if reading.scale and (reading.scale.zone or not bins.are_few_values(FEW_VALUES)):
                found[_ranges(name, reading.scale, bins, sizes.sum(1))] = None
                continue
            by_value = zip(bins.names, sizes.repeat(3, axis=1).tolist(), strict=True)  # The survey has no weights.
            sums = {value: Sums(*each) for value, each in by_value if any(each)}
            dimension = Categories.of(name, sums)
            levels = [*map(sums.pop, dimension.values), Sums.total(sums.values())]
            found[dimension] = None if self._rows.scan.weight else {(at,): each for at, each in enumerate(levels)}
        return found

    def spellings(self, column: str, value: str | None) -> Sequence[Any]:
        """The engine's values that stand for one of a column's."""
        bins = self._bins[column]
        return bins.raw[bins.names.index(value)]

    def _why_not(self, reading: Reading) -> str:
        bins = self._bins[reading.name]
        if reading.is_slice:  # Slices may be fine, or stand for classes. Only a metric of one class is misled by that.
            is_misled = self._aim.term.metric.scope != "right" and gives_away(bins, only_labels=True)
            return GIVES_AWAY if is_misled else ""
        is_serial = reading.scale and not reading.scale.zone and bins.are_serial()
        if is_serial or sum(map(len, bins.raw)) > _MOST_VALUES:
            return IDS
        return GIVES_AWAY if gives_away(bins) else ""

    def _texts(self, readings: Sequence[Reading]) -> dict[str, Bins]:
        found, most = {}, MOST_SLICES if any(reading.is_slice for reading in readings) else _MOST_VALUES
        for reading, rows in self._grouped(readings, "texts", "TEXT", most=most + 1):
            raw: dict[str | None, dict[Any, None]] = defaultdict(dict)
            sizes: dict[str | None, Array] = defaultdict(lambda: np.zeros(len(OUTCOMES)))
            is_text = reading.ref.column.kind == "text"  # Which may have decimal commas. Any other is cast to text.
            decode = cache(self._rows.tables.field("", reading.ref).decode if is_text else canonical_text)
            for value, outcome, size in rows:
                raw[decode(value)][value] = None
                sizes[decode(value)][outcome] += float(size)
            found[reading.name] = Bins(list(raw), list(map(list, raw.values())), _table(sizes))
        return found

    def _numbers(self, readings: Sequence[Reading]) -> dict[str, Bins]:
        found = {}
        fineness = self._rows.one_by_one([double(_fineness(*span)) for span in self._spans(readings)], "DOUBLE")
        for reading, rows in self._grouped(readings, "numbers", "DOUBLE", fineness=fineness):
            sizes: dict[Any, Array] = defaultdict(lambda: np.zeros(len(OUTCOMES)))
            ends: dict[Any, Array] = defaultdict(lambda: np.full((len(OUTCOMES), 2), np.nan))
            for key, outcome, size, low, high in rows:
                sizes[key][outcome] = float(size)
                ends[key][outcome] = low, high
            by_outcome = np.array(list(ends.values()))
            raw = [None if math.isnan(low) else low for low in np.fmin.reduce(by_outcome[..., 0], 1).tolist()]
            shown = [low and as_printed(low) for low in raw] if reading.value.kind == "float32" else raw
            found[reading.name] = Bins(list(map(canonical_text, shown)), [[v] for v in raw], _table(sizes), by_outcome)
        return found

    def _spans(self, readings: Sequence[Reading]) -> list[tuple[float, float]]:
        read = _read(readings)
        ends = self._rows.engine.fetch_one(
            render("spans", rows=self._rows.select(read, {}), names=read, scan=self._rows.scan)
        )
        return [(low or 0, high or 0) for low, high in zip(ends[::2], ends[1::2], strict=True)]

    def _grouped(
        self, readings: Sequence[Reading], template: str, kind: str, **more: Any
    ) -> Iterator[tuple[Reading, list[Any]]]:
        """Each column's rows in the answer to a query that counts them all in one scan."""
        rows, read = self._rows, _read(readings)
        sql = render(
            f"survey_{template}",
            scan=rows.scan,
            rows=rows.with_outcome(self._aim, read),
            names=list(read),
            column=self._rows.one_by_one(list(map(str, range(len(read)))), "BIGINT"),
            value=self._rows.one_by_one(list(read), kind),
            numbers=rows.numbers(len(read)),
            **more,
        )
        found = defaultdict(list)
        for at, *row in rows.engine.fetch_all(sql):
            found[at].append(row)
        if len(found) < len(readings):
            raise SourceError(CHANGED)
        yield from ((reading, found[at]) for at, reading in enumerate(readings))


def _read(readings: Sequence[Reading]) -> dict[str, str]:
    return {f"pe_x_{at}": reading.value.sql for at, reading in enumerate(readings)}


def _table(sizes: Mapping[Any, Array]) -> Array:
    return np.array(list(sizes.values()))


def _fineness(low: float, high: float) -> float:
    span = abs(math.log(high / low)) if low * high > 0 else math.inf
    return max(_LEAST_FINENESS, round(_BINS_IN_SPAN / span) if span else 0)


def _ranges(column: str, scale: Scale, bins: Bins, sizes: Array) -> Ranges:
    """Ranges that each have about a tenth of the rows, and end at round numbers."""
    lows, highs = bins.lows, bins.highs
    order = [at for at in np.argsort(lows) if sizes[at] and not math.isnan(lows[at])]
    lows, highs, sizes = lows[order], highs[order], sizes[order] / sizes[order].sum()
    scale = scale._replace(unit=DAY if scale.zone and bins.are_multiples(DAY) else int(bins.are_multiples(1)))
    shares, ends = np.c_[sizes.cumsum() - sizes, sizes.cumsum()].ravel(), np.c_[lows, highs].ravel()
    edges = set()
    for low, high in np.interp(_QUANTILES, np.maximum.accumulate(shares), ends).tolist():
        if low == high and (above := ends[ends > low]).size:  # Many rows have this one value, so it is set apart.
            edges.add(scale.roundest(low, float(above[0])))
        edges.add(scale.roundest(low, high) if low < high else low)
    span = float(lows[0]), float(highs[-1])
    return Ranges(column, tuple(sorted(edge for edge in edges if span[0] < edge <= span[1])) or span[1:], scale, span)
