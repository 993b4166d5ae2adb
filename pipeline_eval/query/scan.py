"""The rows to count, as SQL: where they come from, and the value that each of the gate's columns has in a row."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from jinja2 import Environment

from pipeline_eval.counts.slices import Slice
from pipeline_eval.counts.values import canonical_text
from pipeline_eval.query.dialects import Dialect
from pipeline_eval.templating import environment

# What becomes of a row. The states from FIRST_FAULT on are positions in `Scan.faults`.
USABLE, IMMATURE, SUPERSEDED, NO_WEIGHT, FIRST_FAULT = range(5)


class Field(NamedTuple):
    """A value that the query computes for each row."""

    name: str  # In SQL it is pe_NAME.
    sql: str
    column: str = ""  # The user's column that it comes from.
    decode: Callable[[Any], Any] = canonical_text  # From the engine's value to the one in the counts.
    from_truth: bool = False


class ModelFields(NamedTuple):
    """A model's prediction for each row. If it has a score, the prediction is whether that reaches the cutoff."""

    prediction: Field
    score: Field | None = None


class Fault(NamedTuple):
    """A condition under which a row cannot be counted. `{}` in the message stands for an example of `value`."""

    condition: str
    value: str
    message: str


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


@dataclass(frozen=True)
class Scan:
    """A request bound to an engine's tables: all the SQL that it takes to read one row."""

    dialect: Dialect
    source: str  # A subquery named p.
    truth: str | None  # A subquery named t.
    join: list[tuple[str, str]]
    key: list[KeyColumn]  # What tells one case from another in the source, if the gate needs to know.
    truth_key: list[KeyColumn]
    other_id: str | None  # An id that is not the key, if its repeats must be counted.
    window: list[str]
    time: str | None
    immature: str | None
    actual: Field
    models: list[ModelFields]
    slices: Mapping[Slice, Field]
    count: Field | None
    costs: list[Field]
    weight: Field | None
    id: Field | None
    faults: list[Fault]
    no_weight: str | None
    superseded: str | None = None

    @property
    def fields(self) -> list[Field]:
        """All that are read from the tables."""
        models = [model.score or model.prediction for model in self.models]
        amounts = [self.count, *self.costs, self.weight]
        return [field for field in (self.actual, *models, *self.slices.values(), *amounts, self.id) if field]

    @property
    def states(self) -> list[tuple[int, str]]:
        """Each state that a row can have besides USABLE, with its condition. The first that holds is the row's."""
        faults = enumerate((fault.condition for fault in self.faults), FIRST_FAULT)
        states = [(IMMATURE, self.immature), *faults, (SUPERSEDED, self.superseded), (NO_WEIGHT, self.no_weight)]
        return [(number, condition) for number, condition in states if condition]


@cache
def _templates() -> Environment:
    return environment("sql")


def render(template: str, **values: Any) -> str:
    return _templates().get_template(f"{template}.sql").render(values).strip()
