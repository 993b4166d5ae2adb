"""The elements that templates lay out. Text is ready to show, and positions are percentages from the left or top."""

import re
from collections.abc import Sequence
from typing import NamedTuple

_FEWEST_LISTED = 5


class Capacity(NamedTuple):
    """How much of a result an output has space for."""

    lines: int  # Broken checks of each kind on the first screen.
    rows: int  # Of a table, and of a rule's checks.
    classes: int  # In the matrix.
    groups: int  # Rules, and tables of slices.
    full: bool = False  # Whether it has charts, minor columns and reference sections.


class Badge(NamedTuple):
    """How a status or a verdict is shown: always by a word or a sign, as well as by a colour."""

    word: str
    sign: str
    tone: str


BADGES = {
    "error": Badge("Error", "!", "fail"),
    "fail": Badge("Fail", "✕", "fail"),
    "inconclusive": Badge("Inconclusive", "?", "unsure"),
    "warn": Badge("Warning", "!", "unsure"),
    "waived": Badge("Waived", "~", "waived"),
    "pass": Badge("Pass", "✓", "pass"),
    "skipped": Badge("Skipped", "–", "plain"),
    "report": Badge("Report", "≡", "plain"),
}
CHANGE_BADGES = {"broke": Badge("Newly broken", "▼", "fail"), "recovered": Badge("Recovered", "▲", "pass")}


class TableCell(NamedTuple):
    """What one cell of a table, or one tile of a headline metric, shows."""

    text: str
    note: str = ""  # Smaller, beneath the text.
    tone: str = ""
    bar: int | None = None
    tag: str = ""  # Smaller, above the text.


class ReportTable(NamedTuple):
    """A table of figures, with one row of headings."""

    head: Sequence[TableCell]
    rows: Sequence[Sequence[TableCell]]
    left_out: str
    title: str
    labels: int  # How many leading columns name the row.
    folded: str = ""  # What to click to see it, if it is a long list of plain texts that starts out of sight.


class HeatMap(NamedTuple):
    """The confusion matrix, with shaded cells. Each row has its class first and its total last."""

    head: Sequence[str]
    rows: Sequence[Sequence[TableCell]]
    totals: Sequence[str]
    left_out: str


class Gauge(NamedTuple):
    """A drawing of a check's value and interval against its limit."""

    value: float
    limit: float
    interval: tuple[float, float] | None  # Its start and its width.
    allowed: tuple[float, float]  # Likewise.
    label: str
    blocks: Sequence[tuple[str, str, int]]  # The same picture as table cells, for mail: mark, rail and width.


class CheckLine(NamedTuple):
    """One check as a report shows it, on the first screen or under its rule."""

    badge: Badge
    title: str
    sentence: str
    value: str
    note: str  # Its interval or, on the first screen, its rule.
    waiver: str
    gauge: Gauge | None
    more: Sequence[str] = ()  # Sentences on the champion, past runs and the rows behind it.


class RuleChecks(NamedTuple):
    """A rule with its worst checks."""

    rule: str
    about: str
    lines: Sequence[CheckLine]
    left_out: str
    folded: Sequence[CheckLine] = ()  # Further checks, which start out of sight.


class Bar(NamedTuple):
    """A figure with its name, and its size as a percentage of a full bar."""

    label: str
    text: str
    width: int
    tone: str


class Contrast(NamedTuple):
    """A statement, with bars that compare its figures."""

    title: str
    sentence: str
    bars: Sequence[Bar]
    rule: str = ""  # One that would watch it.


class Dot(NamedTuple):
    """A marked point on a chart."""

    x: float
    y: float
    tone: str = "accent"
    label: str = ""


class Chart(NamedTuple):
    """A line chart. Its lines, guide and band are SVG paths in a box of 100 by 100."""

    title: str
    about: str
    x_ticks: Sequence[tuple[float, str]]
    y_ticks: Sequence[tuple[float, str]]
    line: str
    dots: Sequence[Dot]
    guide: str  # Dashed: a limit, or what chance would give.
    band: str = ""
    x_title: str = ""
    y_title: str = ""
    others: str = ""  # Fainter lines, behind its own.


class RuleHistory(NamedTuple):
    """How one rule fared in the latest runs."""

    rule: str
    change: Badge | None
    about: str
    badges: Sequence[Badge]
    chart: Chart | None
    subject: str = ""  # The class and slice that it follows.
    dates: Sequence[str] = ()  # Of each run.


class Section(NamedTuple):
    """A part of a report under one heading. It is false, and is left out, if it has nothing to show."""

    title: str
    about: str = ""
    texts: Sequence[str] = ()
    rules: Sequence[RuleChecks] = ()
    matrix: HeatMap | None = None
    histories: Sequence[RuleHistory] = ()
    charts: Sequence[Chart] = ()
    tables: Sequence[ReportTable] = ()
    facts: Sequence[tuple[str, str]] = ()
    query: Sequence[str] = ()
    left_out: str = ""
    side_by_side: bool = False  # Whether its tables are narrow enough to share a row.
    minor: bool = False  # Whether a summary that is too long leaves it out, before it cuts any other.
    contrasts: Sequence[Contrast] = ()
    folded: bool = False  # Whether it is only for reference, so that a page starts with it out of sight.

    def __bool__(self) -> bool:
        layout = "title", "about", "side_by_side", "minor", "folded"
        return any(getattr(self, name) for name in self._fields if name not in layout)

    @property
    def anchor(self) -> str:
        """Its name in a link."""
        return "-".join(re.findall(r"[a-z0-9]+", self.title.lower()))


class ReportView(NamedTuple):
    """A whole report, ready for a template: the first screen, the headline metrics and the sections."""

    badge: Badge
    name: str
    outcome: str  # What follows the name in the heading.
    reason: str
    error: Sequence[str]
    evaluated: str
    caution: str  # What the reader must know, whatever the verdict.
    changes: Sequence[tuple[Badge, str]]  # The rules that broke or recovered since the last run.
    lines: Sequence[CheckLine]
    left_out: str
    subject: str
    tiles: Sequence[TableCell]
    sections: Sequence[Section]
    footer: str
    consequence: str = ""  # Whether the release is blocked.
    leading: Sequence[Section] = ()  # Those that follow the first screen at once, before the headline metrics.

    @property
    def contents(self) -> Sequence[Section]:
        """The sections to list at the top. A short report needs no list."""
        sections = [*self.leading, *self.sections]
        return sections if len(sections) >= _FEWEST_LISTED else ()
