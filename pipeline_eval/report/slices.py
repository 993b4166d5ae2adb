"""Slices, worst first, and slices of time in their order."""

from collections import defaultdict
from collections.abc import Sequence
from heapq import nlargest

from pipeline_eval.counts.slices import ByPeriod
from pipeline_eval.report import charts
from pipeline_eval.report.parts import Chart, Figure, FigureTable, Room, Section
from pipeline_eval.report.tables import narrowed
from pipeline_eval.report.words import about, clipped, estimated, more, percent, title_of
from pipeline_eval.result.model import Evaluation, SliceFigures

_LATEST = 5


def sections(result: Evaluation, room: Room) -> list[Section]:
    groups = defaultdict(list)
    for own in result.slices if result.matrix else ():
        groups[tuple(own.slice)].append(own)
    tables, periods = [], []
    drawn: list[Chart] = []
    for columns, slices in list(groups.items())[: room.groups]:
        if len(columns) == 1 and isinstance(part := slices[0].by[0], ByPeriod):
            latest = slices[-min(room.rows, _LATEST) :]
            periods += _table(
                f"{part.period.capitalize()} of {part.column}",
                latest,
                more(len(slices), len(latest), "periods: the latest"),
                room,
            )
            drawn += charts.over_time(columns[0], slices, result.metrics) if room.whole else ()
        else:
            # Chosen by the low end of the interval, so that a few unlucky rows do not crowd out a real problem.
            worst = nlargest(room.rows, slices, lambda own: own.metrics["error_rate"].low or 0)
            worst.sort(key=lambda own: -(own.metrics["error_rate"].value or 0))
            tables += _table(
                " · ".join(columns), worst, more(len(slices), len(worst), "slices: those most surely bad"), room
            )
    terms = ""
    if result.positive in result.classes:
        terms = f" The miss rate is {about('fnr', result.positive)}"
        terms += f"; the false alarm rate, {about('fpr', result.positive)}." if room.whole else "."
    return [
        Section(
            "Slices",
            f"The highest error rate first. ▲ is worse than the rest beyond noise.{terms}",
            tables=tables,
            left_out=more(len(groups), min(len(groups), room.groups), "ways to slice"),
        ),
        Section("Over time", "Each period’s figures, with 95% intervals.", charts=drawn, tables=periods),
    ]


def _table(title: str, slices: Sequence[SliceFigures], left_out: str, room: Room) -> list[FigureTable]:
    first, highest = slices[0], max(own.metrics["error_rate"].value or 0 for own in slices)
    head = [
        Figure(clipped(title)),
        Figure("Rows"),
        *(Figure(title_of(name)) for name in first.metrics),
        Figure("Of all errors"),
        *[Figure("Fixed / broken", "vs champion")] * bool(first.changes),
    ]
    rows = [
        [
            Figure(_name(own), "▲ worse" * own.worse, "fail" * own.worse),
            Figure(f"{own.rows:,}"),
            *(
                estimated(name, estimate, bar=highest * (name == "error_rate"))
                for name, estimate in own.metrics.items()
            ),
            Figure(percent(own.error_share)),
            *([Figure(f"{own.changes.fixed:,} / {own.changes.broke:,}")] if own.changes else ()),
        ]
        for own in slices
    ]
    return narrowed(FigureTable("", head, rows, left_out), 4, room)


def _name(own: SliceFigures) -> str:
    return " · ".join("(missing)" if value is None else clipped(value) for value in own.slice.values())
