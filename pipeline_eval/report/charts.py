"""The charts of a report, as paths and ticks: one share against another, figures over time, and past runs."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from itertools import groupby

from pipeline_eval.counts.slices import ByPeriod
from pipeline_eval.report import meanings
from pipeline_eval.report.elements import BADGES, Chart, Dot
from pipeline_eval.report.lookup import term_of
from pipeline_eval.report.words import is_share, number
from pipeline_eval.result.model import SliceFigures, TrendPoint

Point = tuple[float, float]
_MOST_PERIODS = 400
_MOST_DOTS = 40
_ACROSS = [(0.0, "0"), (50.0, "50%"), (100.0, "100%")]
_UP = [(100 - place, text) for place, text in _ACROSS]
_DIAGONAL = ((0, 0), (1, 1))


def _path(points: Iterable[Point | None]) -> str:
    """A line that breaks at each None."""
    steps, pen = [], "M"
    for point in points:
        steps.append(f"{pen}{point[0]:.4g} {point[1]:.4g}" if point else "")
        pen = "L" if point else "M"
    return "".join(steps)


def unit(x: float, y: float) -> Point:
    return round(100 * x, 1), round(100 - 100 * y, 1)


class _Axis:
    """A chart's vertical axis, which covers some values with round ticks. Calling it gives a value's position."""

    def __init__(self, values: Sequence[float], *, percent: bool) -> None:
        least, most = min(values), max(values)
        rough = (most - least or abs(most) or 1) / 4
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(size * power for size in (1, 2, 5, 10) if size * power >= rough)
        first, last = math.floor(least / step + 1e-9), math.ceil(most / step - 1e-9)
        first, last = (first, last) if first < last else (first - 1, last) if first else (0, 1)
        self._least, self._height = first * step, (last - first) * step
        scale, unit = (100, "%") if percent else (1, "")
        self.ticks = [(self(n * step), f"{n * step * scale:,.10g}{unit}") for n in range(first, last + 1)]

    def __call__(self, value: float) -> float:
        return round(100 - 100 * (value - self._least) / self._height, 1)


def square(
    title: str,
    about: str,
    x: str,
    y: str,
    points: Sequence[Point],
    dots: Sequence[Dot],
    guide: Sequence[Point] = _DIAGONAL,
) -> Chart:
    """A chart of one share against another."""
    return Chart(title, about, _ACROSS, _UP, _curve(points), dots, _curve(guide), x_title=x, y_title=y)


def with_others(chart: Chart, curves: Iterable[Sequence[Point]]) -> Chart:
    """A square chart with more curves behind its own."""
    return chart._replace(others="".join(map(_curve, curves)))


def _curve(points: Iterable[Point]) -> str:
    return _path(place for place, _ in groupby(unit(*point) for point in points))


def over_time(
    by: ByPeriod, slices: Sequence[SliceFigures], overall: Mapping[str, float | None], positive: str | None
) -> Iterator[Chart]:
    """A chart of the periods for each metric in `overall`, which has its value over all rows."""
    dated = [(period, figures) for figures in slices if (period := figures.slice[str(by)])][-_MOST_PERIODS:]
    try:
        days = [date.fromisoformat(f"{period}-01"[:10]).toordinal() for period, _ in dated]
    except ValueError:  # A year that has no four digits.
        return
    if len(days) < 2:
        return
    places = [round(100 * (day - days[0]) / (days[-1] - days[0]), 2) for day in days]
    ends = [(0.0, dated[0][0]), (100.0, dated[-1][0])]
    for name, level in overall.items():
        term = term_of(slices[0].metrics[name])
        rates = [(x, figures.metrics[name]) for x, (_, figures) in zip(places, dated, strict=True)]
        if not (numbers := [n for _, rate in rates for n in (rate.value, rate.low, rate.high) if n is not None]):
            continue
        y = _Axis([0, level or 0, *numbers], percent=is_share(term.metric))
        line = [None if rate.value is None else (x, y(rate.value)) for x, rate in rates]
        lows = [(x, y(rate.low)) for x, rate in rates if rate.low is not None]
        highs = [(x, y(rate.high)) for x, rate in rates if rate.high is not None]
        dots = [Dot(*point) for point in line if point] if len(line) <= _MOST_DOTS else []
        band = _path([*highs, *reversed(lows)])
        guide = "" if level is None else _path([(0, y(level)), (100, y(level))])
        about = f"By {by}" + (f"; dashed is the overall {number(term.metric, level)}" if guide else "")
        yield Chart(
            meanings.title(term, with_class=term.classes != (positive,)),
            about,
            ends,
            y.ticks,
            _path(line),
            dots,
            guide,
            band,
        )


def over_runs(
    title: str, about: str, runs: Sequence[TrendPoint], alike: Sequence[TrendPoint], *, percent: bool
) -> Chart | None:
    """A check's value and limit, run by run. Its scale also covers the points `alike`, of charts beside it."""
    if not (numbers := [n for run in (*runs, *alike) for n in (run.value, run.limit) if n is not None]):
        return None
    y = _Axis(numbers, percent=percent)
    placed = [(round(100 * (at + 0.5) / len(runs), 1), run) for at, run in enumerate(runs)]
    line = _path(None if run.value is None else (x, y(run.value)) for x, run in placed)
    dots = [Dot(x, y(run.value), BADGES[run.status].tone) for x, run in placed if run.value is not None]
    guide = _path(None if run.limit is None else (x, y(run.limit)) for x, run in placed)
    return Chart(title, about, [], y.ticks, line, dots, guide)
