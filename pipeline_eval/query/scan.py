"""The rows to count, as SQL: where they come from, and the value that each of the gate's columns has in a row."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from pipeline_eval.counts.slices import Slice
from pipeline_eval.counts.values import canonical_text
from pipeline_eval.query.dialects import Dialect
from pipeline_eval.query.table import Table

if TYPE_CHECKING:
    from jinja2 import Environment

# What becomes of a row. The states from FIRST_FAULT on are positions in `Scan.faults`.
USABLE, IMMATURE, SUPERSEDED, NO_WEIGHT, FIRST_FAULT = range(5)
OUTSIDE = -1  # A row that is read only for the preview.


class Field(NamedTuple):
    """A value that the query computes for each row."""

    name: str  # In SQL it is pe_NAME.
    sql: str
    column: str = ""  # The user's column that it comes from.
    decode: Callable[[Any], Any] = canonical_text  # From the engine's value to the one in the counts.
    from_truth: bool = False


class ModelFields(NamedTuple):
    """How one model's output is read from a row."""

    prediction: Field
    score: Field | None = None  # Of the positive class.
    # Only where the prediction is not read but computed from the field `score`: its SQL on the tables' own columns.
    by_cutoff: str | None = None
    scores: Mapping[str, str] = {}  # The SQL of each class's score.
    top: str = "NULL"  # The highest of those.
    flags: Mapping[str, str] = {}  # Under `multilabel`, 1 or 0 for whether each label is predicted.
    by_highest: bool = False  # Whether the prediction is the class of the highest score, and so one of few.

    @property
    def fields(self) -> list[Field]:
        """Those that are read from the tables."""
        return [field for field in (None if self.by_cutoff else self.prediction, self.score) if field]


class Fault(NamedTuple):
    """A condition under which a row cannot be counted. `{}` in the message stands for an example of `value`."""

    condition: str
    value: str
    message: str
    unless: str | None = None  # It is no fault after all if any row meets this condition.

    @classmethod
    def in_column(cls, table: Table, column: str, condition: str, value: str, message: str) -> "Fault":
        """With a message that goes on from the column's name. A `{}` in that name stands for nothing."""
        return cls(condition, value, table.about(column, "").replace("{}", "{ }") + message)


class KeyColumn(NamedTuple):
    """One column of a key in one table, as SQL."""

    value: str  # What is compared. NULL where the key is missing.
    bare_text: str | None = None  # For text that is compared exactly: in lower case and without spaces.
    rounded: str | None = None  # The condition under which it has lost digits.


class KeyTotals(NamedTuple):
    """What `sql/keys.sql` says of one table."""

    rows: int
    repeated: int = 0  # Keys that several rows have.
    rounded: int = 0
    missing: int = 0  # Rows that lack a part of the key.
    across_clusters: int = 0  # Keys whose rows lie in several clusters.


@dataclass(frozen=True, eq=False, repr=False)
class Scan:
    """A request bound to an engine's tables: all the SQL that it takes to read one row."""

    dialect: Dialect
    source: str  # A subquery named p.
    actual: Field
    models: list[ModelFields]
    slices: Mapping[Slice, Field]
    count: Field | None
    weight: Field | None
    costs: Sequence[Field] = ()
    id: Field | None = None
    cluster: Field | None = None  # A hash of the row's cluster. See counts/clusters.py.
    actual_flags: Mapping[str, str] = field(default_factory=dict)  # Under `multilabel`, as a model's `flags`.
    truth: str | None = None  # A subquery named t, with at least the rows that can join.
    checked_truth: str | None = None  # Likewise, the rows in which no key may repeat: under a window, those that join.
    whole_truth: str | None = None
    join: Sequence[tuple[str, str]] = ()
    key: list[KeyColumn] = field(default_factory=list)  # What tells one case from another, if the gate needs to know.
    truth_key: list[KeyColumn] = field(default_factory=list)
    other_id: str | None = None  # An id that is not the key, if its repeats must be counted.
    window: Sequence[str] = ()
    time: str | None = None
    immature: str | None = None
    faults: Sequence[Fault] = ()
    no_weight: str | None = None
    superseded: str | None = None
    preview: str | None = None  # The condition for being one of the latest rows, which are not judged.
    outside: str | None = None
    column_names: Sequence[str] = ()  # All that the tables have, whether they are read or not.

    @property
    def fields(self) -> list[Field]:
        """All that are read from the tables."""
        models = [read for model in self.models for read in model.fields]
        amounts = [self.count, *self.costs, self.weight]
        return [read for read in (self.actual, *models, *self.slices.values(), *amounts, self.id, self.cluster) if read]

    @property
    def states(self) -> list[tuple[int, str]]:
        """Each state that a row can have besides USABLE, with its condition. The first that holds is the row's."""
        faults = enumerate((fault.condition for fault in self.faults), FIRST_FAULT)
        states = [(IMMATURE, self.immature), *faults, (SUPERSEDED, self.superseded), (NO_WEIGHT, self.no_weight)]
        return [(number, condition) for number, condition in [(OUTSIDE, self.outside), *states] if condition]

    @property
    def previewed(self) -> str:
        """A row's state in the preview, or NULL if it is not in it. A fault in such a row is no error."""
        states = [*((FIRST_FAULT, fault.condition) for fault in self.faults), (SUPERSEDED, self.superseded)]
        cases = " ".join(f"WHEN {condition} THEN {state}" for state, condition in states if condition)
        return f"CASE WHEN {self.preview} THEN CASE {cases} ELSE {USABLE} END END"


@cache
def sql_templates() -> "Environment":
    """The templates in `sql/`. Jinja is loaded by the first call, which an engine may make while it starts."""
    from pipeline_eval.templating import environment

    return environment("sql")


def render(template: str, **values: Any) -> str:
    return sql_templates().get_template(f"{template}.sql").render(values).strip()
