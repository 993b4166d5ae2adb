"""The sections on slices: those by value with the worst first, and those by period in order of time."""

from collections.abc import Sequence
from heapq import nlargest
from itertools import groupby
from operator import attrgetter

from pipeline_eval.counts.slices import ByPeriod
from pipeline_eval.metrics.catalog import METRICS
from pipeline_eval.metrics.term import Term
from pipeline_eval.report.charts import over_time
from pipeline_eval.report.elements import Capacity, Chart, ReportTable, Section, TableCell
from pipeline_eval.report.lookup import has_predictions, term_of, value_of
from pipeline_eval.report.meanings import meaning
from pipeline_eval.report.tables import Row, estimate_cell, table
from pipeline_eval.report.words import clipped, percent, showing
from pipeline_eval.result.model import Evaluation, SliceFigures

_LATEST = 5


def sections(result: Evaluation, capacity: Capacity) -> list[Section]:
    if not has_predictions(result):
        return []
    groups = [(by, list(slices)) for by, slices in groupby(result.slices, attrgetter("by"))]
    by_value, by_period = [], []
    charts: list[Chart] = []
    for by, slices in groups[: capacity.groups]:
        if len(by) == 1 and isinstance(part := by[0], ByPeriod):
            latest = slices[-min(capacity.rows, _LATEST) :]
            left_out = showing(len(latest), len(slices), "periods: the latest")
            by_period.append(_table(f"{part.period.capitalize()} of {part.column}", latest, left_out, capacity))
            charts += over_time(part, slices, _overall(result)) if capacity.full else ()
        else:
            # Chosen by the low end of the interval, so that a few unlucky rows do not crowd out a real problem.
            worst = nlargest(capacity.rows, slices, lambda figures: figures.metrics["error_rate"].low or 0)
            worst.sort(key=_error_rate, reverse=True)
            left_out = showing(len(worst), len(slices), "slices: those most surely bad")
            by_value.append(_table(" · ".join(map(str, by)), worst, left_out, capacity))
    about = "The highest error rate first. ▲ is worse than the rest beyond noise."
    if result.positive in result.classes and not result.multilabel:
        missed, alarms = (meaning(Term(METRICS[name]), result.positive) for name in ("fnr", "fpr"))
        about += f" The miss rate is {missed}" + (f"; the false alarm rate, {alarms}." if capacity.full else ".")
    left_out = showing(capacity.groups, len(groups), "ways to slice")
    found = [
        Section("Slices", about, tables=by_value, left_out=left_out),
        Section("Over time", "Each period’s figures, with 95% intervals.", charts=charts, tables=by_period),
    ]
    return [section._replace(texts=_caveats(result)) for section in found if section]


def _caveats(result: Evaluation) -> list[str]:
    if result.multilabel:
        return ["A row is an error if any of its labels is wrong."]
    return ["Only the rows that the model answered count here."] if result.rows.abstained else []


def _overall(result: Evaluation) -> dict[str, float | None]:
    """The value over all rows of each metric that the slices have."""
    if result.multilabel:
        return {"error_rate": 1 - (value_of(result.metrics, "exact_match") or 0)}
    return {name: value_of(result.metrics, name) for name in result.slices[0].metrics}


def _error_rate(figures: SliceFigures) -> float:
    return figures.metrics["error_rate"].value or 0


def _table(heading: str, slices: Sequence[SliceFigures], left_out: str, capacity: Capacity) -> ReportTable:
    titles = [term_of(estimate).metric.title for estimate in slices[0].metrics.values()]
    changes = [TableCell("Fixed / broken", "vs champion")] if slices[0].changes else []
    highest = max(map(_error_rate, slices))
    rows = [_row(figures, highest) for figures in slices]
    return table([clipped(heading), "Rows", *titles, "Of all errors", *changes], rows, capacity, left_out)


def _row(figures: SliceFigures, highest_error_rate: float) -> Row:
    name = " · ".join("(missing)" if value is None else clipped(value) for value in figures.slice.values())
    label = TableCell(name, "▲ worse", "fail") if figures.worse else name
    error_rate, *others = figures.metrics.values()
    rates = [estimate_cell(error_rate, full_bar=highest_error_rate), *map(estimate_cell, others)]
    changes = [f"{figures.changes.fixed:,} / {figures.changes.broke:,}"] if figures.changes else []
    return [label, f"{figures.rows:,}", *rates, percent(figures.error_share), *changes]
