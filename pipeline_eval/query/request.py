"""What a gate asks an engine to count."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from pipeline_eval.counts.clusters import CLUSTER
from pipeline_eval.counts.design import PREDICTED, Design
from pipeline_eval.counts.labels import LabelPolicy
from pipeline_eval.counts.model import CANDIDATE, CHAMPION, ScoreKey
from pipeline_eval.counts.slices import Grouping, Slice
from pipeline_eval.counts.values import column_key
from pipeline_eval.errors import SourceError, redact
from pipeline_eval.query.window import Window

T = TypeVar("T")
DEFAULT_CUTOFF = 0.5
DEFAULT_TIMEOUT = 3600.0
LINE = "line"  # As a truth's key, a row's position in its file.
MATRIX_COLUMNS = ("actual", "predicted", "count")  # Of a source with `format: matrix`, named after their keys.
_DATABASE_FILES = {".duckdb": "duckdb", ".ddb": "duckdb", ".db": "sqlite", ".sqlite": "sqlite", ".sqlite3": "sqlite"}


@dataclass(frozen=True, eq=False, repr=False)
class Source:
    """Where rows are: a `path`, a `frame`, or a `table` or `query` on a `url`, a `connection` or embedded DuckDB."""

    url: str | None = None
    connection: Any = None
    table: str | None = None
    query: str | None = None
    path: str | None = None
    frame: Any = None
    format: str | None = None
    columns: tuple[str, ...] = ()  # The names for a file without a header.
    sheet: str | None = None
    encoding: str | None = None
    decimal: str | None = None
    time_format: str | None = None
    storage: Mapping[str, str] = field(default_factory=dict)
    connect_args: Mapping[str, Any] = field(default_factory=dict)  # For the driver of the `url`.
    trusted: tuple[str, ...] = ()  # Views, functions and generated columns that need not be looked into.
    folder: Path = Path()  # What relative paths start from.
    paired: bool = False  # Whether it is one of two files that are joined on LINE.
    counts_copies: bool = False  # Whether files that are the same byte for byte all count.

    def __post_init__(self) -> None:
        """Beside a table or a query, an object is a connection and a database file is a URL."""
        if not (self.table or self.query) or self.url or self.connection is not None:
            return
        if self.frame is not None:
            vars(self).update(connection=self.frame, frame=None)
        elif scheme := _DATABASE_FILES.get(Path(self.path or "").suffix.lower()):
            vars(self).update(url=f"{scheme}:///{self.path}", path=None)

    @property
    def is_lake(self) -> bool:
        """Whether it is in object storage, or is a Delta or Iceberg table."""
        return bool(self.path and ("://" in self.path or self.format in ("delta", "iceberg")))

    @property
    def database_file(self) -> Path:
        """The file of a SQLite or DuckDB URL."""
        name = str(self.url).partition("://")[2].removeprefix("/").partition("?")[0]
        return (self.folder / Path(name).expanduser()).absolute()

    def existing_database_file(self) -> Path:
        """It must exist, since a driver would create it."""
        if not self.database_file.is_file():
            raise SourceError(f"There is no file {self.database_file}. Check the path.")
        return self.database_file

    def __str__(self) -> str:
        """A short description. It may hold a password, so outputs pass it through `redact`."""
        if self.frame is not None:
            return f"a {type(self.frame).__module__.partition('.')[0]} {type(self.frame).__name__}".replace(
                "builtins ", ""
            )
        what = "standard input" if self.path == "-" else self.path or self.table or "a query"
        return f"{what} on {self.url.partition('?')[0].partition(';')[0]}" if self.url else what


class Sender(NamedTuple):
    """The gate whose statements are sent, as logs and a database's tags show it."""

    name: str = "pipeline-eval"
    hide: Callable[[str], str] = redact  # Takes its secrets out of a text.

    @property
    def label(self) -> str:
        """The name in the few characters that every database allows in a tag."""
        return re.sub(r"[^a-z0-9_-]", "_", self.name.lower())[:48]

    @property
    def tag(self) -> str:
        return f"pipeline-eval:{self.label}"


class Truth(NamedTuple):
    """Another table that holds the actual labels, and the columns that join it to the predictions."""

    source: Source
    key: Mapping[str, str]  # For each column of the key in the predictions, its name in the truth.
    match: str | None = None  # `exact` or `loose`. Without it keys join exactly, and near misses are a doubt.
    time: str | None = None  # When each label was given. With it a key may repeat, and its latest row counts.


class Model(NamedTuple):
    """A classifier, known by the columns that it wrote: its labels, its scores, or both."""

    predicted: str | None = None
    score: str | None = None  # Of the positive class.
    # A score for each class: a pattern such as p_*, one column that holds them all, or each class's column.
    scores: str | Mapping[str, str] | None = None
    # As given: a number, the two ends of a band in which the model abstains, or one for each label.
    cutoff: float | tuple[float, ...] | Mapping[str, float] | None = None

    @property
    def columns(self) -> list[str]:
        scores = self.scores.values() if isinstance(self.scores, Mapping) else [self.scores]
        return [name for name in (self.predicted, self.score, *scores) if name]

    @property
    def by_cutoff(self) -> bool:
        """Whether its predictions come from comparing `score` with a cutoff."""
        return bool(self.score) and not self.predicted

    @property
    def band(self) -> tuple[float, float]:
        """Scores under the first number are negative, and those from the second on are positive."""
        if isinstance(self.cutoff, tuple):
            return self.cutoff[0], self.cutoff[-1]
        cutoff = self.cutoff if isinstance(self.cutoff, float) else DEFAULT_CUTOFF
        return cutoff, cutoff


class ViewRequest(NamedTuple):
    """The two-class views that a gate needs. See counts/views.py."""

    # Each with its k, if it is one of top-k. An empty name stands for the view of the positive class.
    names: Mapping[str, int | None] = {}
    groupings: tuple[Grouping, ...] = ()
    score_keys: tuple[ScoreKey, ...] = ()


@dataclass(frozen=True, eq=False, repr=False)
class Request:
    """All that an engine needs to know of a gate: where the rows are, which to count, and how to group them."""

    source: Source
    actual: str
    models: tuple[Model, ...]  # The one that is judged, then its champion if it has one.
    truth: Truth | None = None
    labels: LabelPolicy = field(default_factory=LabelPolicy)  # Values for each class are bound by their labels.
    extract: str | None = None  # A pattern whose group is the label within a predicted text.
    separator: str | None = None  # Between the labels of one row.
    missing_scores: tuple[float, ...] | None = None  # Numbers that stand for no score. None if the gate does not say.
    where: str | None = None
    vars: Mapping[str, Any] = field(default_factory=dict)
    window: Window = field(default_factory=Window)
    count: str | None = None
    weight: str | None = None
    cost_columns: tuple[str, ...] = ()
    id: str | None = None
    design: Design = field(default_factory=Design)
    repeats: str | None = None  # Which of the predictions that share a key count: `latest`, `first` or `all`.
    missing_ids: tuple[str, ...] | None = None  # Values that stand for no key. None if the gate does not say.
    # What the rules need to know of the keys.
    needs_repeated_ids: bool = False
    needs_near_keys: bool = False
    needs_unmatched_truth: bool = False
    groupings: tuple[Grouping, ...] = ((),)
    score_keys: tuple[ScoreKey, ...] = ()  # Where score metrics are needed.
    cutoff_groupings: tuple[Grouping, ...] = ()  # Where coarse scores are enough, to try other cutoffs.
    slice_sizes: Mapping[Slice, int] = field(default_factory=dict)  # Numbers of values that are known beforehand.
    views: ViewRequest = field(default_factory=ViewRequest)
    timeout: float = DEFAULT_TIMEOUT
    sender: Sender = field(default_factory=Sender)

    def __str__(self) -> str:
        """Where the rows are. Like a source's description, it may hold a password."""
        return f"{self.source}, with labels from {self.truth.source}" if self.truth else str(self.source)

    @property
    def model(self) -> Model:
        """The one that is judged."""
        return self.models[CANDIDATE]

    @property
    def champion(self) -> Model | None:
        return self.models[CHAMPION] if len(self.models) > CHAMPION else None

    @property
    def multilabel(self) -> bool:
        return self.labels.multilabel

    @property
    def by_class(self) -> bool:
        """Whether a row has a value for each class. Then a name with a * in it is a pattern of columns."""
        return self.multilabel or any(model.scores for model in self.models)

    @property
    def sources(self) -> list[Source]:
        return [self.source, self.truth.source] if self.truth else [self.source]

    @property
    def key(self) -> tuple[str, ...]:
        """The columns that say which case a row is about: the truth's key, or else `id` if its repeats matter."""
        if self.truth:
            return tuple(self.truth.key)
        return (self.id,) if self.id and (self.needs_repeated_ids or self.keeps_one_per_key) else ()

    @property
    def id_is_key(self) -> bool:
        return self.id is not None and list(map(column_key, self.key)) == [column_key(self.id)]

    @property
    def keeps_one_per_key(self) -> bool:
        return self.repeats in ("latest", "first")

    @property
    def reports_unmatched_truth(self) -> bool:
        """Under a window, most of the truth belongs to other days, so only a rule makes the figure worth giving."""
        return self.truth is not None and (self.needs_unmatched_truth or not (self.window.start or self.window.end))

    @property
    def sql_values(self) -> dict[str, Any]:
        """What each `:name` in the user's SQL stands for."""
        return {**self.window.moments, **self.vars}

    @property
    def source_columns(self) -> list[str]:
        """Columns that the source itself must have."""
        predictions = [column for model in self.models for column in model.columns]
        return [*predictions, *self.truth.key] if self.truth else [self.actual, *predictions]

    @property
    def column_slices(self) -> list[Slice]:
        """The slices that are of a column which they name."""
        parts = dict.fromkeys(part for grouping in self.groupings for part in grouping)
        return [part for part in parts if part not in (CLUSTER, PREDICTED)]

    def with_design_counted(self) -> "Request":
        """The request with everything also counted by cluster and by stratum, where the gate has those."""
        design, sampled = self.design, self.design._replace(cluster=None)

        def each(extend: Callable[[T], list[T]], items: Sequence[T]) -> tuple[T, ...]:
            return tuple(dict.fromkeys(extended for item in items for extended in extend(item)))

        return replace(
            self,
            groupings=each(design.groupings, self.groupings),
            score_keys=each(design.score_keys, self.score_keys),
            cutoff_groupings=each(sampled.groupings, self.cutoff_groupings),
            views=self.views._replace(
                groupings=each(design.groupings, self.views.groupings),
                score_keys=each(design.score_keys, self.views.score_keys),
            ),
        )

    @property
    def other_columns(self) -> list[str]:
        """Columns that may come from the source or from the truth."""
        slices = [part.column for part in self.column_slices]
        named = [*slices, self.window.column, self.count, self.weight, *self.cost_columns, self.id, self.design.cluster]
        return [name for name in named if name is not None]


def self_comparisons(actual: str | None, models: Sequence[Model]) -> Iterator[tuple[str, str]]:
    """A key and a message for each column that is compared with itself, and so could never fail.

    `actual` is None if it is in another table.
    """
    model, *rivals = (each._replace(cutoff=each.cutoff if each.scores else each.band) for each in models)
    if actual in model.columns:
        yield "actual", f"The actual labels and the predictions are both the column {actual!r}. Name two columns."
    if model in rivals:
        column = model.columns[0]
        yield "champion", f"The champion and the model are both the column {column!r}. Name the live model's."
