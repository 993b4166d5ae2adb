"""The rows to count, as SQL: where they come from, and the value of each role that the gate gives a column."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from jinja2 import Environment

from pipeline_eval.counts.model import Slice
from pipeline_eval.query.dialects import Dialect
from pipeline_eval.templating import environment

# The values of the role `state`. Those from FIRST_FAULT on are positions in `Scan.faults`.
USABLE, IMMATURE, SUPERSEDED, NO_WEIGHT, FIRST_FAULT = range(5)


class Field(NamedTuple):
    """A role's value in each row, and how to name the values that come back."""

    sql: str
    column: str
    name: Callable[[Any], str | None] | None = None
    from_truth: bool = False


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


@dataclass(frozen=True)
class Scan:
    dialect: Dialect
    source: str  # A subquery named p.
    truth: str | None  # A subquery named t.
    join: list[tuple[str, str]]
    key: list[KeyColumn]  # What tells one case from another in the source, if the gate needs to know.
    truth_key: list[KeyColumn]
    id: str | None  # An id that is not the key, if its repeats must be counted.
    window: list[str]
    time: str | None
    immature: str | None
    # By role: actual, predicted or score, champion or champion_score, count, weight, cost_N, slice_N, id.
    fields: Mapping[str, Field]
    cutoffs: Mapping[str, float]
    slices: Mapping[Slice, str]
    faults: list[Fault]
    superseded: str | None
    no_weight: str | None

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
