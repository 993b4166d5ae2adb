"""What a result says of why a gate failed: the segments in which errors gather, and the shifts since an earlier run."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from pipeline_eval.metrics.term import Term

_MOST_VALUES_NAMED = 5


class OneOf(NamedTuple):
    """The condition that a column has one of some values. None is the missing value."""

    column: str  # Or one of the gate's slices, such as `day(scored_at)`.
    values: Sequence[str | None]

    def __str__(self) -> str:
        names = ["missing" if value is None else value for value in self.values]
        if len(names) > _MOST_VALUES_NAMED:
            names[_MOST_VALUES_NAMED - 1 :] = [f"one of {len(names) - _MOST_VALUES_NAMED + 1} more"]
        *first, last = names
        return f"{self.column} is {', '.join(first)} or {last}" if first else f"{self.column} is {last}"


class Between(NamedTuple):
    """The condition that a column is at least `low` and under `high`. Times are in ISO form. An open end is None."""

    column: str
    low: float | str | None
    high: float | str | None

    def __str__(self) -> str:
        if self.low is None and self.high is None:
            return f"{self.column} is not missing"
        is_time = isinstance(self.low, str) or isinstance(self.high, str)
        if self.low is None:
            return f"{self.column} is {'before' if is_time else 'under'} {self.high}"
        if self.high is None:
            return f"{self.column} is {self.low} or {'later' if is_time else 'more'}"
        return f"{self.column} is from {self.low} to {'before' if is_time else 'under'} {self.high}"


Condition = OneOf | Between


class Segment(NamedTuple):
    """Rows in which a metric is worse than elsewhere, beyond noise.

    It has the rows that meet all its conditions and are in no earlier segment of its metric.
    """

    metric: str  # Such as `fnr(spam)`. It is always a proportion.
    where: Sequence[Condition]
    rows: int  # The rows in the metric's denominator.
    value: float
    rest: float  # The metric on the rows outside this segment and the earlier ones.
    errors: int  # How many of `rows` count against the metric, such as the misses for `fnr` or `recall`.
    error_share: float  # Its share of all such errors, by weight.
    p_value: float  # Already corrected for all the segments that were tried.
    rule: str  # A rule that would watch it, such as `fnr <= 5% by device, bins(amount, 100)`.
    term: Term | None = None  # What `metric` names. It is not in the JSON.

    @property
    def title(self) -> str:
        """Its conditions in words, such as `device is android and amount is 100 or more`."""
        return " and ".join(map(str, self.where))


class Search(NamedTuple):
    """What was searched for segments, so that a reader can tell what it means that none was found."""

    metrics: Sequence[str]
    columns: Sequence[str]  # With the gate's own slices.
    left_out: Mapping[str, str]  # For each column that was not searched, why, such as `it holds ids or free text`.
    error_rate: float  # At most this share of searches finds a segment where errors fall at random.
    problem: str | None = None  # A sentence on why the columns of `explain` could not be searched.


# The counts name a cause only for `traffic` and `model`. With `unmatched`, most of `mix` is from slices that only one
# run has, which may be renamed. With `predictions`, the model's own predictions set the slices' shares.
ShiftCause = Literal["traffic", "model", "noise", "unmatched", "predictions"]


class Shift(NamedTuple):
    """A metric's change since an earlier run, split over one grouping: `change` is `mix` plus `within`."""

    metric: str  # Such as `fnr(spam)`. It is always a proportion.
    by: Sequence[str]  # The grouping's slices, as rules write them.
    change: float
    mix: float  # The part that comes from the slices' shares of the rows: the traffic changed.
    within: float  # The part that comes from the values within slices: the model does better or worse.
    before: float  # The metric on all rows of the earlier run.
    since: Literal["baseline", "last_pass"]  # What the earlier run is.
    run: str  # Its id.
    at: str  # The start of its window, or else of the run, in ISO form.
    slice: Mapping[str, str | None]  # The slice that adds most to the larger of the two parts.
    shares: tuple[float, float]  # That slice's share of the metric's denominator, then and now.
    values: tuple[float | None, float | None]  # Its value then and now. None if it had no rows.
    cause: ShiftCause  # What most of the change comes from.
    term: Term | None = None  # What `metric` names. It is not in the JSON.


RUN_COLUMN = "pipeline_eval_run"  # Of wrong rows: the run's id. A later run replaces only a file that has it.


class WrongRows(NamedTuple):
    """The rows that `errors` asks for. They are in no other output."""

    columns: Sequence[str] = ()
    rows: Sequence[tuple[Any, ...]] = ()
    problem: str | None = None  # Why they could not be read.
