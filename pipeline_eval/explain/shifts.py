"""Split a metric's change since an earlier run into a change in the traffic and a change within its slices."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from pipeline_eval.counts.slices import ByPeriod, Grouping, SliceValues
from pipeline_eval.metrics.evidence import Evidence
from pipeline_eval.metrics.term import Term
from pipeline_eval.result.causes import Shift
from pipeline_eval.result.model import Run


class Earlier(NamedTuple):
    """The run that changes are measured from, with its labels read as this gate reads them."""

    evidence: Evidence
    run: Run
    since: Literal["baseline", "last_pass"]


class _Share(NamedTuple):
    """One slice in one run."""

    share: float = 0  # Of the metric's denominator.
    value: float | None = None


def shifts(terms: Sequence[Term], now: Evidence, earlier: Earlier, groupings: Sequence[Grouping]) -> Iterator[Shift]:
    """For each proportion and each grouping that both runs counted. Periods are left out, since they do not recur."""
    for term in terms:
        for grouping in groupings:
            if not any(isinstance(part, ByPeriod) for part in grouping):
                before, after = (_shares(term, run, grouping) for run in (earlier.evidence, now))
                if before and after:
                    yield _shift(term, grouping, before, after, earlier)


def _shares(term: Term, run: Evidence, grouping: Grouping) -> dict[SliceValues, _Share]:
    ratios = {values: term.ratio(counts) for values, counts in run.slices(grouping).items()}
    total = sum(whole for _, whole in ratios.values())
    return {values: _Share(whole / total, part / whole) for values, (part, whole) in ratios.items() if whole}


def _shift(
    term: Term, by: Grouping, before: dict[SliceValues, _Share], after: dict[SliceValues, _Share], earlier: Earlier
) -> Shift:
    """Kitagawa's symmetric decomposition. A slice that only one run has is a change in the traffic alone."""
    was, now = (sum(share * (value or 0) for share, value in run.values()) for run in (before, after))
    pairs = {values: (before.get(values, _Share()), after.get(values, _Share())) for values in before | after}
    mix, within = {}, {}
    for values, (old, new) in pairs.items():
        known = [value for value in (old.value, new.value) if value is not None]
        # The changes of the shares add up to 0, so the overall value drops out of the sum. It tells which slice counts.
        mix[values] = (new.share - old.share) * (known[0] + known[-1] - was - now) / 2
        within[values] = (known[-1] - known[0]) * (old.share + new.share) / 2
    larger = max(mix, within, key=lambda parts: abs(sum(parts.values())))
    main = (max if sum(larger.values()) >= 0 else min)(larger, key=larger.__getitem__)
    old, new = pairs[main]
    return Shift(
        metric=str(term),
        by=list(map(str, by)),
        change=now - was,
        mix=sum(mix.values()),
        within=sum(within.values()),
        before=was,
        since=earlier.since,
        run=earlier.run.id,
        at=earlier.run.start or earlier.run.started,
        slice=dict(zip(map(str, by), main, strict=True)),
        shares=(old.share, new.share),
        values=(old.value, new.value),
        term=term,
    )
