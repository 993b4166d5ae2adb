"""The slices that a rule is judged on: those that have rows, and those that should have."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from pipeline_eval.counts.model import Grouping, Slice, SliceValues
from pipeline_eval.counts.values import label_key, loose_label_key
from pipeline_eval.metrics.evidence import Evidence
from pipeline_eval.metrics.slice_counts import SliceCounts, combined
from pipeline_eval.rules.rule import Rule

Samples = dict[SliceValues, SliceCounts]
_ANY = "(any)"  # The value of the other columns in a period that has no rows.


class Periods(NamedTuple):
    """The names of the days, weeks or months of a window."""

    reached: Sequence[str]
    whole: Sequence[str]  # Without those that the window's ends cut.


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

    def samples(self, rule: Rule, evidence: Evidence, baseline: Evidence | None) -> Samples:
        """Each slice of a rule. One that should have rows and has none gets an empty sample."""
        present = evidence.samples(rule.by)
        absent = [*self.absent_required(rule.by, present), *self._empty_periods(rule, present)]
        # A baseline's own days are not expected again.
        if baseline and rule.bound.reference == "baseline" and not any(part.period for part in rule.by):
            absent += [values for values in baseline.samples(rule.by) if values not in present]
        samples = {**present, **{values: SliceCounts(evidence.context) for values in absent}}
        if any(part.period for part in rule.by[:1]):
            samples = dict(sorted(samples.items(), key=lambda item: item[0][0] or "~"))
        samples |= {values: sample for values, sample in _spelled_together(present) if values not in samples}
        return samples or {(): evidence.whole}

    def absent_required(self, grouping: Grouping, present: Samples) -> Iterator[SliceValues]:
        if len(grouping) == 1:
            seen = {value and label_key(value) for (value,) in present}
            yield from ((value,) for value in self._required_of(grouping[0]) if label_key(value) not in seen)

    def is_required(self, grouping: Grouping, values: SliceValues) -> bool:
        return bool(values and self.required) and all(
            not set(spellings_of(value)).isdisjoint(map(label_key, self._required_of(part)))
            for part, value in zip(grouping, values, strict=True)
        )

    def _required_of(self, part: Slice) -> list[str]:
        return [value for named, values in self.required.items() if named.folded == part.folded for value in values]

    def _empty_periods(self, rule: Rule, present: Samples) -> Iterator[SliceValues]:
        """A part of a period may well have no rows, unless the rule is on their number."""
        for at, part in enumerate(rule.by):
            if periods := self.periods.get(part):
                seen = {values[at] for values in present}
                for name in periods.reached if rule.metric.name == "rows" else periods.whole:
                    if name not in seen:
                        yield tuple(name if other == part else _ANY for other in rule.by)


def in_run(run: Evidence, grouping: Grouping, values: SliceValues) -> SliceCounts | None:
    """A slice in another run. Spellings that are judged together are taken together there too."""
    samples = run.samples(grouping)
    if not any(isinstance(value, Spellings) for value in values):
        return samples.get(values)
    wanted = _loose(tuple(value.each[0] if isinstance(value, Spellings) else value for value in values))
    alike = [sample for other, sample in samples.items() if _loose(other) == wanted]
    return combined(alike) if alike else None


def _loose(values: SliceValues) -> SliceValues:
    return tuple([value and loose_label_key(value) for value in values])


def _spelled_together(samples: Samples) -> Iterator[tuple[SliceValues, SliceCounts]]:
    """Slices whose values differ only in letter case, width or a final full stop, as one."""
    groups: dict[SliceValues, list[SliceValues]] = {}
    for values in samples:
        groups.setdefault(_loose(values), []).append(values)
    for group in groups.values():
        if len(group) > 1:
            columns = [list(dict.fromkeys(column)) for column in zip(*group, strict=True)]
            values = tuple(Spellings(*each) if len(each) > 1 else each[0] for each in columns)
            yield values, combined([samples[own] for own in group])
