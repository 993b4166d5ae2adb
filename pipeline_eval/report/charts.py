"""Curves and trends, as paths and ticks."""

import math
from collections.abc import Iterable, Mapping, Sequence
from datetime import date

from pipeline_eval.formatting import figure, plural
from pipeline_eval.report.parts import Chart, Dot, Room, Section, Streak
from pipeline_eval.report.words import CHANGES, MARKS, class_name, key, moment, more, number, percent, title_of
from pipeline_eval.result.model import Estimate, Evaluation, SliceFigures, Trend

Point = tuple[float, float]
_MOST_PERIODS = 400
_MOST_DOTS = 40
_MOST_RUNS = 20
_ACROSS = [(0.0, "0"), (50.0, "50%"), (100.0, "100%")]
_UP = [(100 - place, text) for place, text in _ACROSS]
_DIAGONAL = "M0 100L100 0"


def _path(points: Iterable[Point | None]) -> str:
    """A line that breaks at each None."""
    steps, pen = [], "M"
    for point in points:
        steps.append(f"{pen}{point[0]:.4g} {point[1]:.4g}" if point else "")
        pen = "L" if point else "M"
    return "".join(steps)


def _unit(x: float, y: float) -> Point:
    return round(100 * x, 1), round(100 - 100 * y, 1)


class _Axis:
    """An upward scale with round ticks that covers some values."""

    def __init__(self, values: Sequence[float], *, percent: bool) -> None:
        least, most = min(values), max(values)
        rough = (most - least or abs(most) or 1) / 4
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(size * power for size in (1, 2, 5, 10) if size * power >= rough)
        first, last = math.floor(least / step + 1e-9), math.ceil(most / step - 1e-9)
        first, last = (first, last) if first < last else (first - 1, last) if first else (0, 1)
        self._least, self._height = first * step, (last - first) * step
        self.ticks = [
            (self(n * step), f"{n * step * (100 if percent else 1):,.10g}{'%' * percent}")
            for n in range(first, last + 1)
        ]

    def __call__(self, value: float) -> float:
        return round(100 - 100 * (value - self._least) / self._height, 1)


def curves(result: Evaluation, room: Room) -> Section:
    if not (room.whole and result.curves and result.cutoff):
        return Section("Scores")

    def value(name: str, label: str | None = None) -> float | None:
        return own.value if (own := result.metrics.get(key(name, label))) else None

    def at_cutoff(x: float | None, y: float | None) -> list[Dot]:
        return [] if x is None or y is None else [Dot(*_unit(x, y), label=label)]

    label, name = f"cutoff {result.cutoff.cutoff:.6g}", class_name(result.positive or "positive")
    fpr, recall, precision, share = (value(n, result.positive) for n in ("fpr", "recall", "precision", "prevalence"))
    auc, average, ece = (number(n, value(n)) for n in ("roc_auc", "average_precision", "ece"))
    roc, precision_recall, bins = result.curves
    charts = [
        Chart(
            "ROC curve", f"Area {auc}; dashed is chance", _ACROSS, _UP, _path(_unit(*point) for point in roc),
            at_cutoff(fpr, recall), _DIAGONAL, x_title="False alarm rate", y_title="Recall",
        ),
        Chart(
            "Precision and recall", f"Average {average}; dashed is chance", _ACROSS, _UP,
            _path(_unit(*point) for point in precision_recall), at_cutoff(recall, precision),
            _path(_unit(x, share or 0) for x in (0, 1)), x_title="Recall", y_title="Precision",
        ),
    ]  # fmt: skip
    if points := [_unit(own.score, own.observed) for own in bins]:
        x = round(100 * result.cutoff.cutoff, 1)
        marked = [Dot(x, 100, label=label)] if 0 <= x <= 100 else []
        charts.append(
            Chart(
                "Calibration", f"Mean gap {ece}; dashed is ideal", _ACROSS, _UP,
                _path(points), [*(Dot(*point) for point in points), *marked], _DIAGONAL,
                x_title="Score", y_title=f"Share that is {name}",
            )
        )  # fmt: skip
    about = "What each cutoff would give; the ring marks the one in use."
    about += " Calibration shows whether a score of 80% comes true 80% of the time." * bool(points)
    return Section("Scores", about, charts=charts)


def over_time(column: str, slices: Sequence[SliceFigures], overall: Mapping[str, Estimate]) -> list[Chart]:
    dated = [(text, own) for own in slices if (text := own.slice[column])][-_MOST_PERIODS:]
    try:
        days = [date.fromisoformat(f"{text}-01"[:10]).toordinal() for text, _ in dated]
    except ValueError:  # A year that has no four digits.
        return []
    if len(days) < 2:
        return []
    places = [round(100 * (day - days[0]) / (days[-1] - days[0]), 2) for day in days]
    ends = [(0.0, dated[0][0]), (100.0, dated[-1][0])]
    charts = []
    for name in slices[0].metrics:
        known = [(x, own.metrics[name]) for x, (_, own) in zip(places, dated, strict=True)]
        if not (numbers := [n for _, own in known for n in own[:3] if n is not None]):
            continue
        y, whole = _Axis([0, *numbers], percent=True), overall[name].value or 0
        line = [None if own.value is None else (x, y(own.value)) for x, own in known]
        lows = [(x, y(own.low)) for x, own in known if own.low is not None]
        highs = [(x, y(own.high)) for x, own in known if own.high is not None]
        dots = [Dot(*point) for point in line if point] if len(line) <= _MOST_DOTS else []
        charts.append(
            Chart(
                title_of(name), f"By {column}; dashed is the overall {percent(whole)}", ends, y.ticks, _path(line),
                dots, _path([(0, y(whole)), (100, y(whole))]), _path([*highs, *reversed(lows)]),
            )
        )  # fmt: skip
    return charts


def history(result: Evaluation, room: Room) -> Section:
    trends = sorted((own for own in result.trends if len(own.points) > 1), key=lambda own: own.change or "~")
    streaks = [_streak(trend, room) for trend in trends[: room.groups]]
    return Section(
        "Past runs",
        "Each rule’s worst check, run by run, with this run last." + " Dashed is the limit." * room.whole,
        streaks=streaks,
        left_out=more(len(trends), len(streaks), "rules"),
    )


def _streak(trend: Trend, room: Room) -> Streak:
    points = trend.points[-_MOST_RUNS:]
    before, now = (
        "undefined" if point.value is None else figure(point.value, percent=trend.percent) for point in points[-2:]
    )
    held = sum(point.status == "pass" for point in points)
    about = f"Now {now}, last time {before}. It held in {held} of {plural(len(points), 'run')}."
    marks, chart = [MARKS[point.status] for point in points], None
    if room.whole and (numbers := [n for point in points for n in (point.value, point.limit) if n is not None]):
        y = _Axis(numbers, percent=trend.percent)
        placed = [(round(100 * (at + 0.5) / len(points), 1), point) for at, point in enumerate(points)]
        chart = Chart(
            trend.rule, about,
            [(0, moment(points[0].at, zone=False)), (100, moment(points[-1].at, zone=False))], y.ticks,
            _path(None if own.value is None else (x, y(own.value)) for x, own in placed),
            [Dot(x, y(own.value), MARKS[own.status].tone) for x, own in placed if own.value is not None],
            _path(None if own.limit is None else (x, y(own.limit)) for x, own in placed),
        )  # fmt: skip
    return Streak(trend.rule, CHANGES.get(trend.change or ""), about, marks, chart)
