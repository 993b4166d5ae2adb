"""What a report is made of. All text is ready to show, and all places are percentages from the left or the top."""

from collections.abc import Sequence
from typing import NamedTuple


class Room(NamedTuple):
    """How much an output has space for."""

    lines: int  # Broken checks of each kind on the first screen.
    rows: int  # Of a table, and of a rule's checks.
    classes: int  # In the matrix.
    groups: int  # Rules, and tables of slices.
    whole: bool = False  # Whether it has charts, minor columns and reference sections.


class Mark(NamedTuple):
    """A status or a verdict. It is always shown by word or sign, as well as by colour."""

    word: str
    sign: str
    tone: str


class Figure(NamedTuple):
    text: str
    note: str = ""  # Smaller, beneath the text.
    tone: str = ""
    bar: int | None = None
    tag: str = ""  # Smaller, above the text.


class FigureTable(NamedTuple):
    title: str
    head: Sequence[Figure]
    rows: Sequence[Sequence[Figure]]
    left_out: str = ""
    labels: int = 1  # How many leading columns name the row.


class Heat(NamedTuple):
    """The matrix. Each row has its class first and its total last."""

    head: Sequence[str]
    rows: Sequence[Sequence[Figure]]
    totals: Sequence[str]
    left_out: str


class Gauge(NamedTuple):
    """A value and its interval against a limit."""

    value: float
    limit: float
    interval: tuple[float, float] | None  # Its start and its width.
    allowed: tuple[float, float]  # Likewise.
    label: str
    blocks: Sequence[tuple[str, str, int]]  # The same picture as table cells, for mail: mark, rail and width.


class Line(NamedTuple):
    """One check."""

    mark: Mark
    title: str
    sentence: str
    value: str = ""
    note: str = ""  # Its interval or, on the first screen, its rule.
    waiver: str = ""
    gauge: Gauge | None = None


class RuleChecks(NamedTuple):
    rule: str
    about: str
    lines: Sequence[Line]
    left_out: str


class Dot(NamedTuple):
    x: float
    y: float
    tone: str = "accent"
    label: str = ""


class Chart(NamedTuple):
    """The paths are SVG's, in a box of 100 by 100."""

    title: str
    about: str
    x_ticks: Sequence[tuple[float, str]]
    y_ticks: Sequence[tuple[float, str]]
    line: str
    dots: Sequence[Dot] = ()
    guide: str = ""  # Dashed: a limit, or what chance would give.
    band: str = ""
    x_title: str = ""
    y_title: str = ""


class Streak(NamedTuple):
    """One rule over the latest runs."""

    rule: str
    change: Mark | None
    about: str
    marks: Sequence[Mark]
    chart: Chart | None


class Section(NamedTuple):
    title: str
    about: str = ""
    texts: Sequence[str] = ()
    rules: Sequence[RuleChecks] = ()
    heat: Heat | None = None
    streaks: Sequence[Streak] = ()
    charts: Sequence[Chart] = ()
    tables: Sequence[FigureTable] = ()
    facts: Sequence[tuple[str, str]] = ()
    query: Sequence[str] = ()
    left_out: str = ""
    abreast: bool = False  # Whether its tables are narrow enough to stand side by side.

    def __bool__(self) -> bool:
        """Whether it has anything to say."""
        return any(self[2:-1])


class View(NamedTuple):
    mark: Mark
    name: str
    outcome: str  # What follows the name in the heading.
    reason: str
    error: Sequence[str]
    evaluated: str
    caution: str  # What the reader must know of the rows, whatever the verdict.
    news: Sequence[tuple[Mark, str]]  # The rules that changed since the last run.
    lines: Sequence[Line]
    left_out: str
    subject: str
    tiles: Sequence[Figure]
    sections: Sequence[Section]
    footer: str
