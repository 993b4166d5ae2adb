"""The sections on slices: those by value with the worst first, and those by period in order of time."""

from collections.abc import Mapping, Sequence

from pipeline_eval.metrics.catalog import METRICS
from pipeline_eval.metrics.term import Term
from pipeline_eval.report.charts import over_time
from pipeline_eval.report.elements import BADGES, Capacity, ReportTable, Section, TableCell
from pipeline_eval.report.lookup import has_predictions, term_of, value_of
from pipeline_eval.report.meanings import meaning, title
from pipeline_eval.report.slice_order import SliceGroup, slice_groups, slice_label
from pipeline_eval.report.tables import Row, estimate_cell, table
from pipeline_eval.report.words import clipped, number, percent, showing
from pipeline_eval.report.worst_checks import kind_of
from pipeline_eval.result.model import Evaluation

_LATEST = 5
_MOST_CHARTS = 3  # Of one grouping.


def sections(result: Evaluation, capacity: Capacity) -> list[Section]:
    if not has_predictions(result) or not (groups := slice_groups(result)):
        return []
    shown = [
        (group, group.latest(min(capacity.rows, _LATEST)) if group.period else group.worst(capacity.rows))
        for group in groups[: capacity.groups]
    ]
    full_bars = _full_bars(shown)
    tables = [(group, _table(group, chosen, full_bars, result, capacity)) for group, chosen in shown]
    charts = [
        chart
        for group, _ in shown
        if capacity.full and group.period
        for chart in over_time(group.period, group.slices, _overall(group, result), result.positive)
    ]
    by_value = [each for group, each in tables if not group.period]
    by_period = [each for group, each in tables if group.period]
    left_out = showing(capacity.groups, len(groups), "ways to slice")
    found = [
        Section("Slices", _about(result, capacity), tables=by_value, left_out=left_out),
        Section("Over time", "Each period’s figures, with 95% intervals.", charts=charts, tables=by_period),
    ]
    in_order = reversed(found) if groups[0].period and groups[0].broken else found
    return [section._replace(texts=_caveats(result)) for section in in_order if section]


def _about(result: Evaluation, capacity: Capacity) -> str:
    about = "The worst first, by the first rate of each table, with its 95% interval."
    about += " ▲ is worse than the rest beyond noise."
    if result.positive in result.classes and not result.multilabel:
        missed, alarms = (meaning(Term(METRICS[name]), result.positive) for name in ("fnr", "fpr"))
        about += f" The miss rate is {missed}" + (f"; the false alarm rate, {alarms}." if capacity.full else ".")
    return about


def _caveats(result: Evaluation) -> list[str]:
    if result.multilabel:
        return ["A row is an error if any of its labels is wrong."]
    abstained = result.rows.abstained
    return ["Apart from the abstain rate, only the rows that the model answered count here."] if abstained else []


def _overall(group: SliceGroup, result: Evaluation) -> dict[str, float | None]:
    """The value over all rows of each metric to draw."""
    overall = {name: value_of(result.metrics, name) for name in group.columns[:_MOST_CHARTS]}
    if result.multilabel and "error_rate" in overall:
        overall["error_rate"] = 1 - (value_of(result.metrics, "exact_match") or 0)
    return overall


def _full_bars(shown: Sequence[tuple[SliceGroup, Sequence[int]]]) -> dict[str, float]:
    """For each metric the value that fills a bar, so that its bars are on one scale in all tables."""
    full: dict[str, float] = {}
    for group, chosen in shown:
        name = group.columns[0]
        full[name] = max(full.get(name, 0), *(group.slices[at].metrics[name].value or 0 for at in chosen))
    return full


def _table(
    group: SliceGroup, chosen: Sequence[int], full_bars: Mapping[str, float], result: Evaluation, capacity: Capacity
) -> ReportTable:
    first, columns, period = group.slices[0], group.columns, group.period
    terms = [term_of(first.metrics[name]) for name in columns]
    titles = [title(term, with_class=result.multilabel or term.classes != (result.positive,)) for term in terms]
    heading = f"{period.period.capitalize()} of {period.column}" if period else " · ".join(map(str, group.by))
    changes = [TableCell("Fixed / broken", "rows, vs champion")] if first.changes else []
    head: Row = [clipped(heading), "Rows", *titles, "Of all errors", *changes]
    rows = [_row(group, at, columns, full_bars[columns[0]]) for at in chosen]
    which = "periods: the latest" if period else "slices: the broken ones, then those most surely bad"
    return table(head, rows, capacity, showing(len(chosen), len(group.slices), which))


def _row(group: SliceGroup, at: int, columns: Sequence[str], full_bar: float) -> Row:
    figures = group.slices[at]
    lead, *others = (figures.metrics[name] for name in columns)
    rates = [number(term_of(each).metric, each.value) for each in others]
    changes = [f"{figures.changes.fixed:,} / {figures.changes.broke:,}"] if figures.changes else []
    return [
        _name(group, at),
        f"{figures.rows:,}",
        estimate_cell(lead, full_bar=full_bar),
        *rates,
        percent(figures.error_share),
        *changes,
    ]


def _name(group: SliceGroup, at: int) -> TableCell:
    """A slice's name, marked with the status of a check that it breaks, or else if it is worse than the rest."""
    figures = group.slices[at]
    name = clipped(slice_label(figures), 120)
    if check := group.broken.get(at):
        badge, other = BADGES[kind_of(check)], check.metric != figures.ordered_by
        return TableCell(name, f"{badge.sign} {badge.word}" + f" on {term_of(check).metric.name}" * other, badge.tone)
    if figures.worse:
        return TableCell(name, "▲ worse" if figures.worse_by == figures.ordered_by else "▲ more errors", "fail")
    return TableCell(name)
