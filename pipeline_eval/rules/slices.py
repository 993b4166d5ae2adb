"""The slices that a rule is judged on: those that have rows, and those that should have."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from pipeline_eval.counts.slices import (
    ByBins,
    ByPeriod,
    ByValue,
    Grouping,
    Slice,
    SliceValues,
    loose_value_key,
    slice_key,
)
from pipeline_eval.counts.values import label_key
from pipeline_eval.metrics.evidence import Evidence, Slices
from pipeline_eval.metrics.slice_counts import SliceCounts, combined
from pipeline_eval.query.window import Periods
from pipeline_eval.rules.rule import Rule

_ANY = "(any)"  # The value of the other columns in a period or a range that has no rows.


class Spellings(str):
    """The value of a slice that stands for several, such as `North / north`."""

    each: tuple[str, ...]

    def __new__(cls, *each: str) -> "Spellings":
        value = super().__new__(cls, " / ".join(each))
        value.each = each
        return value

    def __getnewargs__(self) -> tuple[str, ...]:  # type: ignore[override]
        return self.each


def spellings_of(value: str | None) -> tuple[str, ...]:
    """The values in the data that a slice's value stands for, each as it is compared."""
    return tuple(map(label_key, value.each if isinstance(value, Spellings) else filter(None, [value])))


class Expected(NamedTuple):
    """What the gate says that the data should have."""

    required: Mapping[Slice, Sequence[str]] = {}
    periods: Mapping[Slice, Periods] = {}

    def slices(self, rule: Rule, evidence: Evidence, baseline: Evidence | None) -> Slices:
        """Each slice of a rule. One that should have rows and has none gets empty counts."""
        present = evidence.slices(rule.by)
        absent = [
            *self.absent_required(rule.by, present),
            *self._empty_periods(rule, present),
            *_empty_ranges(rule, present),
        ]
        # A baseline's own days are not expected again.
        if baseline and rule.bound.reference == "baseline" and not any(isinstance(part, ByPeriod) for part in rule.by):
            absent += [values for values in baseline.slices(rule.by) if values not in present]
        slices = {**present, **{values: SliceCounts(evidence.context) for values in absent}}
        if rule.by and isinstance(rule.by[0], ByPeriod):
            slices = dict(sorted(slices.items(), key=lambda item: item[0][0] or "~"))
        slices |= {values: counts for values, counts in _spelled_together(present) if values not in slices}
        return slices or {(): evidence.whole}

    def absent_required(self, grouping: Grouping, present: Slices) -> Iterator[SliceValues]:
        if len(grouping) == 1:
            seen = {value and label_key(value) for (value,) in present}
            yield from ((value,) for value in self._required_of(grouping[0]) if label_key(value) not in seen)

    def is_required(self, grouping: Grouping, values: SliceValues) -> bool:
        return bool(values and self.required) and all(
            not set(spellings_of(value)).isdisjoint(map(label_key, self._required_of(part)))
            for part, value in zip(grouping, values, strict=True)
        )

    def _required_of(self, part: Slice) -> list[str]:
        return [
            value for named, values in self.required.items() if slice_key(named) == slice_key(part) for value in values
        ]

    def why_expected(self, rule: Rule, values: SliceValues) -> str:
        """The end of the reason of a check whose slice has no rows."""
        if self.is_required(rule.by, values):
            return ""
        if any(part in self.periods for part in rule.by):
            return ", although the window has this period. To skip such periods, set `min_support`"
        if rule.bound.reference != "baseline" and any(isinstance(part, ByBins) for part in rule.by):
            return ", since no row has a number to put in a range"
        return ", although the baseline has this slice. Waive it or, if it was small there, set `min_support`"

    def _empty_periods(self, rule: Rule, present: Slices) -> Iterator[SliceValues]:
        """A part of a period, or a rare slice within one, may well have no rows. A rule on `rows` expects them all."""
        on_rows = rule.metric.name == "rows"
        for at, part in enumerate(rule.by):
            periods, seen = self.periods.get(part), {values[at] for values in present}
            # A slice by the `time` column itself is one by days if that holds days.
            if not periods or (isinstance(part, ByValue) and not seen <= set(periods.reached)):
                continue
            other_parts = rule.by[:at] + rule.by[at + 1 :]
            others = dict.fromkeys(values[:at] + values[at + 1 :] for values in present)
            always = [other for other in others if on_rows or self.is_required(other_parts, other)]
            for name in periods.reached if on_rows else periods.whole:
                for other in always if name in seen else [(_ANY,) * len(other_parts)]:
                    if (values := (*other[:at], name, *other[at:])) not in present:
                        yield values


def _empty_ranges(rule: Rule, present: Slices) -> Iterator[SliceValues]:
    """A rule on `rows` expects every range of `bins`. So does any other if the column has no number at all."""
    for at, part in enumerate(rule.by):
        if isinstance(part, ByBins):
            seen, others = {values[at] for values in present}, (_ANY,) * (len(rule.by) - 1)
            if rule.metric.name == "rows" or seen == {None}:
                yield from ((*others[:at], name, *others[at:]) for name in part.names if name not in seen)


def in_run(run: Evidence, grouping: Grouping, values: SliceValues) -> SliceCounts | None:
    """A slice in another run. Spellings that are judged together are taken together there too."""
    slices = run.slices(grouping)
    if not any(isinstance(value, Spellings) for value in values):
        return slices.get(values)
    wanted = _loose(tuple(value.each[0] if isinstance(value, Spellings) else value for value in values))
    alike = [counts for other, counts in slices.items() if _loose(other) == wanted]
    return combined(alike) if alike else None


def _loose(values: SliceValues) -> SliceValues:
    return tuple([value and loose_value_key(value) for value in values])


def _spelled_together(slices: Slices) -> Iterator[tuple[SliceValues, SliceCounts]]:
    """Slices whose values differ only in their spelling, as one."""
    groups: dict[SliceValues, list[SliceValues]] = {}
    for values in slices:
        groups.setdefault(_loose(values), []).append(values)
    for group in groups.values():
        if len(group) > 1:
            columns = [list(dict.fromkeys(column)) for column in zip(*group, strict=True)]
            values = tuple(Spellings(*each) if len(each) > 1 else each[0] for each in columns)
            yield values, combined([slices[member] for member in group])
