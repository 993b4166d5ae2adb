"""The charts of a report, as paths and ticks: the curves of scores, figures over time, and past runs."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date

from pipeline_eval.counts.slices import ByPeriod
from pipeline_eval.formatting import figure, plural
from pipeline_eval.metrics.catalog import METRICS
from pipeline_eval.report.elements import BADGES, CHANGE_BADGES, Capacity, Chart, Dot, RuleHistory, Section
from pipeline_eval.report.lookup import term_of, value_of
from pipeline_eval.report.words import class_name, key, moment, number, percent, showing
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


def curves(result: Evaluation, capacity: Capacity) -> Section | None:
    if not (capacity.full and result.curves and result.cutoff):
        return None

    def shown(name: str) -> str:
        return number(METRICS[name], value_of(result.metrics, name))

    def at_cutoff(*rates: str) -> list[Dot]:
        x, y = (value_of(result.metrics, key(rate, result.positive)) for rate in rates)
        return [] if x is None or y is None else [Dot(*_unit(x, y), label=label)]

    label, name = f"cutoff {result.cutoff.cutoff:.6g}", class_name(result.positive or "positive")
    prevalence = value_of(result.metrics, key("prevalence", result.positive)) or 0
    about = "What each cutoff would give; the ring marks the one in use."
    charts = [
        _square("ROC curve", f"Area {shown('roc_auc')}; dashed is chance", "False alarm rate", "Recall",
                result.curves.roc, at_cutoff("fpr", "recall")),
        _square("Precision and recall", f"Average {shown('average_precision')}; dashed is chance", "Recall",
                "Precision", result.curves.precision_recall, at_cutoff("recall", "precision"), level=prevalence),
    ]  # fmt: skip
    if points := [(tenth.score, tenth.observed) for tenth in result.curves.calibration]:
        dots = [Dot(*_unit(*point)) for point in points]
        if 0 <= (x := round(100 * result.cutoff.cutoff, 1)) <= 100:
            dots.append(Dot(x, 100, label=label))
        gap = f"Mean gap {shown('ece')}; dashed is ideal"
        charts.append(_square("Calibration", gap, "Score", f"Share that is {name}", points, dots))
        about += " Calibration shows whether a score of 80% comes true 80% of the time."
    return Section("Scores", about, charts=charts)


def _square(
    title: str, about: str, x: str, y: str, points: Sequence[Point], dots: Sequence[Dot], level: float | None = None
) -> Chart:
    """A chart of one share against another. Its guide is the diagonal, unless it is given a level."""
    line = _path(_unit(*point) for point in points)
    guide = _DIAGONAL if level is None else _path([_unit(0, level), _unit(1, level)])
    return Chart(title, about, _ACROSS, _UP, line, dots, guide, x_title=x, y_title=y)


def over_time(by: ByPeriod, slices: Sequence[SliceFigures], overall: Mapping[str, Estimate]) -> Iterator[Chart]:
    """A chart for each metric of the periods."""
    dated = [(period, figures) for figures in slices if (period := figures.slice[str(by)])][-_MOST_PERIODS:]
    try:
        days = [date.fromisoformat(f"{period}-01"[:10]).toordinal() for period, _ in dated]
    except ValueError:  # A year that has no four digits.
        return
    if len(days) < 2:
        return
    places = [round(100 * (day - days[0]) / (days[-1] - days[0]), 2) for day in days]
    ends = [(0.0, dated[0][0]), (100.0, dated[-1][0])]
    for name in slices[0].metrics:
        rates = [(x, figures.metrics[name]) for x, (_, figures) in zip(places, dated, strict=True)]
        if not (numbers := [n for _, rate in rates for n in (rate.value, rate.low, rate.high) if n is not None]):
            continue
        y, level = _Axis([0, *numbers], percent=True), overall[name].value or 0
        line = [None if rate.value is None else (x, y(rate.value)) for x, rate in rates]
        lows = [(x, y(rate.low)) for x, rate in rates if rate.low is not None]
        highs = [(x, y(rate.high)) for x, rate in rates if rate.high is not None]
        dots = [Dot(*point) for point in line if point] if len(line) <= _MOST_DOTS else []
        guide, band = _path([(0, y(level)), (100, y(level))]), _path([*highs, *reversed(lows)])
        about = f"By {by}; dashed is the overall {percent(level)}"
        yield Chart(term_of(overall[name]).metric.title, about, ends, y.ticks, _path(line), dots, guide, band)


def history(result: Evaluation, capacity: Capacity) -> Section:
    trends = sorted((trend for trend in result.trends if len(trend.points) > 1), key=lambda trend: trend.change or "~")
    histories = [_rule_history(trend, capacity) for trend in trends[: capacity.groups]]
    about = "Each rule’s worst check, run by run, with this run last."
    about += " Dashed is the limit." if capacity.full else ""
    return Section("Past runs", about, histories=histories, left_out=showing(len(histories), len(trends), "rules"))


def _rule_history(trend: Trend, capacity: Capacity) -> RuleHistory:
    runs = trend.points[-_MOST_RUNS:]
    before, now = ("undefined" if run.value is None else figure(run.value, percent=trend.percent) for run in runs[-2:])
    held = sum(run.status == "pass" for run in runs)
    about = f"Now {now}, last time {before}. It held in {held} of {plural(len(runs), 'run')}."
    badges, chart = [BADGES[run.status] for run in runs], None
    if capacity.full and (numbers := [n for run in runs for n in (run.value, run.limit) if n is not None]):
        y = _Axis(numbers, percent=trend.percent)
        placed = [(round(100 * (at + 0.5) / len(runs), 1), run) for at, run in enumerate(runs)]
        ends = [(0, moment(runs[0].at, zone=False)), (100, moment(runs[-1].at, zone=False))]
        line = _path(None if run.value is None else (x, y(run.value)) for x, run in placed)
        dots = [Dot(x, y(run.value), BADGES[run.status].tone) for x, run in placed if run.value is not None]
        guide = _path(None if run.limit is None else (x, y(run.limit)) for x, run in placed)
        chart = Chart(trend.rule, about, ends, y.ticks, line, dots, guide)
    return RuleHistory(trend.rule, CHANGE_BADGES.get(trend.change or ""), about, badges, chart)
