"""A rule, and the checks that judging it gives."""

from collections.abc import Mapping
from datetime import date
from fractions import Fraction
from typing import Any, Literal, NamedTuple, Self

from pipeline_eval.counts.slices import Grouping
from pipeline_eval.metrics.metric import Metric
from pipeline_eval.metrics.term import Term

Status = Literal["pass", "fail", "inconclusive", "skipped", "waived"]
Verdict = Literal["pass", "fail", "inconclusive", "error"]
Severity = Literal["block", "warn"]
UNMET = ("fail", "inconclusive")
EVERY = None  # `*` among a rule's arguments.


class Limit(NamedTuple):
    """The right side of a rule: `factor` times the reference, plus `offset`. Without a reference, the offset alone."""

    offset: Fraction
    reference: str | None = None
    factor: Fraction = Fraction(1)


class Waiver(NamedTuple):
    """Leave for a rule to be broken, in some slices or in all, until a day."""

    until: date  # Its last day.
    owner: str
    reason: str
    slice: Mapping[str, str] = {}

    def __str__(self) -> str:
        return f"waived until {self.until} by {self.owner}: {self.reason}"


class Rule(NamedTuple):
    """What must hold, such as `fnr <= 5% by region`."""

    text: str
    metric: Metric
    args: tuple[Any, ...]
    op: str
    bound: Limit
    by: Grouping = ()
    percent: bool = False  # Whether its figures are shown as percentages.
    severity: Severity = "block"
    confidence: Fraction | None = None
    min_support: int = 0
    waivers: tuple[Waiver, ...] = ()
    metric_name: str = ""  # As it is written. What micro_f1 means depends on the gate.

    @property
    def classes(self) -> tuple[Any, ...]:
        """The classes among its arguments."""
        return Term(self.metric, self.args).classes

    @property
    def depends_on_cutoff(self) -> bool:
        """Whether another cutoff could change the verdict through it."""
        return self.severity == "block" and self.metric.uses_cutoff


class _CheckFields(NamedTuple):
    """The plain values of a check, as the JSON has them."""

    rule: str
    metric: str
    slice: dict[str, str | None]
    severity: Severity
    status: Status
    value: float | None
    limit: float | None
    # The 95% interval. Under `confidence`, the bounds that decided it, to be read against `limit`.
    low: float | None
    high: float | None
    reason: str
    op: str = ">="
    percent: bool = False
    reference: float | None = None  # The value of `champion`, `overall` and so on.
    confidence: float | None = None
    tolerance: float = 0
    rows_needed: int | None = None  # Roughly how many more rows would settle it.
    waiver: str | None = None
    position: int | None = None  # Of its rule among the gate's, from 0. None for a required slice.
    clusters_needed: int | None = None  # Under `cluster`, in place of `rows_needed`.


class Check(_CheckFields):
    """One rule on one class and slice. What only outputs need is no field, so that a check serialises as it is."""

    term: Term | None  # What `metric` names.
    rule_args: tuple[Any, ...]  # The arguments that the rule itself has.

    def __new__(cls, *values: Any, term: Term | None = None, rule_args: tuple[Any, ...] = (), **named: Any) -> Self:
        check = super().__new__(cls, *values, **named)
        check.term, check.rule_args = term, rule_args
        return check

    def _replace(self, **changes: Any) -> Self:
        return type(self)(**self._asdict() | vars(self) | changes)

    @property
    def excess(self) -> float:
        """How far the value is on the wrong side of the limit: negative within it, 0 if either is undefined."""
        if self.value is None or self.limit is None:
            return 0
        gap = self.value - self.limit
        return abs(gap) if self.op == "==" else gap if self.op[0] == "<" else -gap

    @property
    def title(self) -> str:
        """The metric and the slice, such as `fnr(spam) for region = EU`."""
        return f"{self.metric} for {slice_name(self.slice)}" if self.slice else self.metric


def slice_name(values: Mapping[str, str | None]) -> str:
    return ", ".join([f"{column} = {'(missing)' if value is None else value}" for column, value in values.items()])
